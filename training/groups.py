"""What the rollout process hands to the trainer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Group:
    """The episodes of one scenario."""

    number: int  # groups are numbered as they start
    episodes: list[dict[str, Any]] = field(default_factory=list)  # lines of rollouts.jsonl
    failures: list[str] = field(default_factory=list)  # why each lost episode was lost
    samples: list[Any] = field(default_factory=list)  # TRL's samples; none if the rewards tied

    @property
    def policy_version(self) -> int:
        """The oldest policy that wrote any of its tokens."""
        return int(min(episode["policy_version"] for episode in self.episodes))
