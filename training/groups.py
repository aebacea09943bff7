"""The episodes of one scenario, which GRPO compares with each other."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..chat import ChatFormat
from ..rollout import Conversation, Sampled
from ..storage.episodes import EpisodeRecord
from .role import Role
from .samples import Sample, sampled, supervised_sample


@dataclass
class Group:
    number: int  # groups are numbered as they start
    episodes: list[EpisodeRecord] = field(default_factory=list)  # lines of rollouts.jsonl
    failures: list[str] = field(default_factory=list)  # why each lost episode was lost
    samples: list[Sample] = field(default_factory=list)  # none if no episode has an advantage
    # If nobody solved the task: the oracle's episode to train on, and its line for the log.
    lesson: Sample | None = None
    demonstration: dict[str, Any] | None = None

    def score(self, streams: Sequence[Conversation], role: Role, chat: ChatFormat) -> None:
        """Decides what it teaches, once it has its episodes. `streams` are their tokens."""
        if not self.episodes:
            return
        advantages = role.advantages(self.episodes)
        if any(advantages):
            self.samples = list(map(sampled, streams, advantages))
        if shown := role.demonstration(self.number, self.episodes, chat):
            train = role.config.train
            weight = train.demonstration_weight * train.num_generations
            self.lesson = supervised_sample(shown.ids, shown.weights) | {"advantage": weight}
            episode = shown.episode
            self.demonstration = {
                "scenario_id": episode.scenario.id,
                "messages": episode.messages(),
            }

    @property
    def teaches(self) -> bool:
        return bool(self.samples or self.lesson)

    @property
    def policy_version(self) -> int:
        """The oldest policy that wrote any of its tokens."""
        return int(min(episode["policy_version"] for episode in self.episodes))


@dataclass
class Tally:
    """What has been sampled so far, to show while a step waits for its groups."""

    turns: int = 0
    tokens: int = 0

    def count(self, turn: Sampled) -> Sampled:
        self.turns += 1
        self.tokens += len(turn.ids)
        return turn

    def __str__(self) -> str:
        return f"{self.turns:,} turns and {self.tokens:,} tokens so far"


def turn_seeds(seed: int, group: int, member: int) -> Iterator[int]:
    """One for each turn of an episode, whichever process plays it and whenever."""
    chance = random.Random(f"{seed}/{group}/{member}")
    while True:
        yield chance.getrandbits(63)


def rollout_record(
    record: EpisodeRecord, tokens: Conversation, policy_version: int
) -> EpisodeRecord:
    """What a role's `roll_out` returned, as a line of rollouts.jsonl."""
    return record | {
        "policy_version": policy_version,
        "sampled_tokens": sum(len(turn.sampled.ids) for turn in tokens.turns),
        "prompt_tokens": sum(turn.start for turn in tokens.turns),
        "sampled_turns": len(tokens.turns),
        "truncated_turns": sum(turn.truncated for turn in tokens.turns),
    }
