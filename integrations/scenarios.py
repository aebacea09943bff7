"""The scenarios that another trainer is given, by their number in its data set."""

from __future__ import annotations

from dataclasses import dataclass

from ..config import Config
from ..env.environment import Environment, system_prompt
from ..env.messages import Message
from ..env.scenario import Scenario


@dataclass(frozen=True)
class Offered:
    scenarios: list[Scenario]
    config: Config

    def prompts(self) -> list[list[Message]]:
        system: Message = {"role": "system", "content": system_prompt(self.config.episode)}
        return [[system, {"role": "user", "content": s.opening}] for s in self.scenarios]

    def environment(self, number: int) -> Environment:
        return Environment(self.scenarios[number], self.config.episode)
