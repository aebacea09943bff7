"""The episodes of one scenario, which GRPO compares with each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..config import RewardSettings
from ..records import episode_record
from ..rewards import score
from ..rollout import TokenStream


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


def rollout_record(
    stream: TokenStream, settings: RewardSettings, policy_version: int
) -> dict[str, Any]:
    """A finished episode, scored."""
    episode = stream.env.episode
    return episode_record(episode, score(episode, settings)) | {
        "policy_version": policy_version,
        "teacher_turns": episode.teacher_turns,
        "sampled_tokens": sum(len(turn.sampled.ids) for turn in stream.turns),
        "prompt_tokens": sum(turn.start for turn in stream.turns),
        "sampled_turns": len(stream.turns),
        "truncated_turns": sum(turn.truncated for turn in stream.turns),
    }


def centred(rewards: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dividing by the deviation as well would make overconfidence pay (arXiv 2508.11800)."""
    return rewards - float(rewards.mean())
