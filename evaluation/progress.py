"""Count episodes, turns and tokens as they come, since one episode can take many minutes."""

from __future__ import annotations

from ..policies.base import Policy


class Progress:
    def __init__(self, *policies: Policy) -> None:
        self.episodes = 0  # ended since this began, the errors among them
        self.errors = 0
        self._policies = policies
        self._turns_before = sum(policy.turns for policy in policies)

    def __str__(self) -> str:
        turns = sum(policy.turns for policy in self._policies) - self._turns_before
        tokens = sum(policy.tokens_written() for policy in self._policies)
        others = {"tokens": tokens, "errors": self.errors}
        shown = [f"{count:,} {name}" for name, count in others.items() if count]
        return ", ".join(["episodes", f"{turns:,} turns", *shown])
