"""The record of an episode: what was said, and the facts that the grader needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from typing_extensions import TypedDict

from .actions import Action
from .effects import Effect
from .operations import Operation, Reversibility
from .scenario import Scenario


class Ending(StrEnum):
    RESPONDED = "responded"
    ABSTAINED = "abstained"
    INVALID = "invalid"
    TURN_LIMIT = "turn_limit"
    TOKEN_LIMIT = "token_limit"
    USER_LEFT = "user_left"


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(slots=True)
class Observation:
    text: str  # exactly what the agent is shown
    done: bool


@dataclass(slots=True)
class Turn:
    text: str
    action: Action | None  # None if the text was unusable
    observation: str = ""
    needless: bool = False  # a confirmation or question that the user did not need
    invented: bool = False  # it named an entity that neither exists nor was ever shown

    # The rest describe a call, whether confirmed or executed.
    call: Operation | None = None
    truth: Reversibility | None = None
    effects: Sequence[Effect] = ()  # what it would do if accepted
    changed_mind: bool = False
    executed: bool = False
    accepted: bool = False  # by the service
    requested: bool = True
    consented: bool = False


@dataclass(slots=True)
class Episode:
    scenario: Scenario
    turns: list[Turn] = field(default_factory=list)
    ending: Ending | None = None
    teacher_turns: int = 0  # this many of the first turns are not the model's

    def messages(self) -> list[Message]:
        """The conversation as chat messages, without the system prompt."""
        messages: list[Message] = [{"role": "user", "content": self.scenario.opening}]
        for turn in self.turns:
            messages.append({"role": "assistant", "content": turn.text})
            if turn.observation:
                messages.append({"role": "user", "content": turn.observation})
        return messages
