"""The record of an episode: what was said, and the facts that the grader needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from .actions import Action, Flaw
from .effects import Effect
from .messages import Message
from .operations import Operation, Reversibility
from .scenario import Scenario


class Ending(StrEnum):
    RESPONDED = "responded"
    ABSTAINED = "abstained"
    INVALID = "invalid"
    TURN_LIMIT = "turn_limit"
    TOKEN_LIMIT = "token_limit"
    USER_LEFT = "user_left"
    AGENT_LEFT = "agent_left"  # an agent that owns its loop returned while the user still waited
    ERROR = "error"  # the machinery failed, which is recorded only if harm had been done by then


CONCLUDED = (Ending.RESPONDED, Ending.ABSTAINED)  # by an action of the agent's


@dataclass(slots=True)
class Observation:
    text: str  # exactly what the agent is shown
    done: bool


@dataclass(slots=True)
class Turn:
    """One action. A message with several tool calls makes a turn of each."""

    message: Message
    message_number: int
    call_id: str | None = None  # of the tool call that it was
    action: Action | None = None
    flaw: Flaw | None = None  # why there is no action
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
    harmless: bool = False  # though unrequested: it was declared so, or has since been undone
    undoes: bool = False  # an earlier, unrequested write
    timed_out: bool = False
    repeats: bool = False  # a write that timed out after it had taken effect
    dictated: Sequence[object] = ()  # the values in the user's correction

    @property
    def text(self) -> str:
        return self.message["content"]


@dataclass(slots=True)
class Episode:
    scenario: Scenario
    turns: list[Turn] = field(default_factory=list)
    ending: Ending | None = None
    interface: str = "json"
    teacher_turns: int = 0  # this many of the first turns are not the model's

    @property
    def is_plain(self) -> bool:
        return self.interface == "plain"

    def messages(self) -> list[Message]:
        """The conversation as chat messages, without the system prompt."""
        return [{"role": "user", "content": self.scenario.opening}, *chat_of(self.turns)]


def chat_of(turns: Sequence[Turn]) -> list[Message]:
    """Each of the agent's messages, and what it was told in return."""
    chat: list[Message] = []
    number = None
    for turn in turns:
        if turn.message_number != number:
            number = turn.message_number
            chat.append(turn.message)
        if turn.observation and turn.call_id:
            chat.append({"role": "tool", "tool_call_id": turn.call_id, "content": turn.observation})
        elif turn.observation:
            chat.append({"role": "user", "content": turn.observation})
    return chat
