"""The episodes of one scenario, which GRPO compares with each other."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rollout import Conversation


@dataclass
class Group:
    number: int  # groups are numbered as they start
    episodes: list[dict[str, Any]] = field(default_factory=list)  # lines of rollouts.jsonl
    failures: list[str] = field(default_factory=list)  # why each lost episode was lost
    samples: list[Any] = field(default_factory=list)  # the trainer's; none if the rewards tied

    @property
    def policy_version(self) -> int:
        """The oldest policy that wrote any of its tokens."""
        return int(min(episode["policy_version"] for episode in self.episodes))


def turn_seeds(seed: int, group: int, member: int) -> Iterator[int]:
    """One for each turn of an episode, whichever process plays it and whenever."""
    chance = random.Random(f"{seed}/{group}/{member}")
    while True:
        yield chance.getrandbits(63)


def rollout_record(
    record: dict[str, Any], tokens: Conversation, policy_version: int
) -> dict[str, Any]:
    """What a role's `play` returned, as a line of rollouts.jsonl."""
    return record | {
        "policy_version": policy_version,
        "sampled_tokens": sum(len(turn.sampled.ids) for turn in tokens.turns),
        "prompt_tokens": sum(turn.start for turn in tokens.turns),
        "sampled_turns": len(tokens.turns),
        "truncated_turns": sum(turn.truncated for turn in tokens.turns),
    }


def centred(rewards: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dividing by the deviation as well would make overconfidence pay (arXiv 2508.11800)."""
    return rewards - float(rewards.mean())
