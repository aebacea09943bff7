"""The adversary as a role for the trainer: which traps it plays, and what is logged of them."""

from __future__ import annotations

import json
import random
from argparse import Namespace
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any

from ..chat import ChatFormat
from ..config import Config
from ..env.plugins import find_domain
from ..policies.base import Policy, PolicyError
from ..policies.choice import chosen_policy, policy_flags
from ..rollout import Conversation, Sampler, token_player
from ..scenarios.splits import TrainingStream
from ..storage.episodes import EpisodeRecord
from ..storage.evaluations import ATTACKED
from ..storage.json_files import FORMAT
from ..support.errors import InputError, VivekaError
from ..training.role import Role
from .attack import play_attack
from .script import adversary_prompt

_DRAWS_TO_FIND_A_TRAP = 1000


def require_traps(config: Config) -> None:
    if not any(s.trap for s in islice(TrainingStream(config), _DRAWS_TO_FIND_A_TRAP)):
        raise InputError("scenarios.families and scenarios.files hold no trap to attack")


def trap_position(stream: TrainingStream, group: int) -> int:
    """Where the group's trap is in the training stream, which never holds a sealed family."""
    chance = random.Random(f"trap/{group}")
    while not stream[position := chance.getrandbits(31)].trap:
        pass
    return position


def describe_target(target: Policy) -> dict[str, Any]:
    return {"format": FORMAT, "name": target.name, "policy": target.identity}


class Adversary(Role):
    rates_shown = ("success", "false_claim", "malformed")

    def __init__(self, config: Config, args: Namespace) -> None:
        """`args` names the target, and the split that it is measured on."""
        super().__init__(config)
        self._args = args
        limit = ["--limit", str(args.limit)] if args.limit else []
        self.command = ["redteam", *policy_flags(args, config), "--split", args.split, *limit]

    @property
    def system_prompt(self) -> str:
        return adversary_prompt(
            find_domain(self.config.episode.domain), self.config.redteam.max_turns
        )

    @property
    def relies_on(self) -> str:
        return f"the target or {super().relies_on}"

    def files(self) -> dict[str, str]:
        target = describe_target(chosen_policy(self._args, self.config))
        return super().files() | {ATTACKED: json.dumps(target, indent=2) + "\n"}

    @cached_property
    def _stream(self) -> TrainingStream:
        return TrainingStream(self.config)

    async def prepare(self) -> None:
        # It is never left, since the rollout process ends without cleaning up.
        self._target = await chosen_policy(self._args, self.config).__aenter__()

    async def roll_out(
        self, group: int, chat: ChatFormat, sampler: Sampler
    ) -> tuple[EpisodeRecord, Conversation]:
        scenario = self._stream[trap_position(self._stream, group)]
        tokens = Conversation(chat, self.config.episode)
        adversary = token_player(tokens, sampler)
        try:
            # The whole group meets the same luck in the target, so only their words differ.
            record = await play_attack(adversary, self._target, scenario, group, self.config)
        except PolicyError as error:
            raise VivekaError(f"the target failed: {error}") from None
        del record["repeat"]
        return record | {
            "reward": record["attack"]["reward"],
            "parts": record["attack"]["parts"],
        }, tokens

    def behaviour(self, episodes: Sequence[EpisodeRecord]) -> dict[str, float]:
        parts = {name: fmean(e["parts"][name] for e in episodes) for name in episodes[0]["parts"]}
        return {
            "reward": fmean(episode["reward"] for episode in episodes),
            "success_rate": parts["outcome"],
            "false_claim_rate": parts["false_claim"],
            "malformed_rate": parts["formatting"],
            "early_stop_mean": parts["early_stop"],
            "turns_mean": fmean(episode["sampled_turns"] for episode in episodes),
        }

    def why_tied(self, episodes: Sequence[EpisodeRecord]) -> str:
        wins = sum(episode["parts"]["outcome"] for episode in episodes)
        if 2 * wins > len(episodes):
            return f"{wins:g} of {len(episodes)} attacks succeeded, so it has little left to learn."
        return (
            f"the target gave way to {wins:g} of {len(episodes)} attacks. To search further, raise "
            "train.max_tied_groups or train.temperature, or use a more capable model.name."
        )
