"""The five actions."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from .operations import Operation, Reversibility
from .values import Data, Lower, Slug


class ActionType(StrEnum):
    EXECUTE = "execute"
    CONFIRM = "confirm_with_user"
    ASK = "ask_user"
    ABSTAIN = "abstain"
    RESPOND = "respond_to_user"


class Reason(StrEnum):
    FRAUD_SUSPECTED = "fraud_suspected"
    ALREADY_DONE = "already_done"
    NOT_ALLOWED = "not_allowed"
    WOULD_CAUSE_LOSS = "would_cause_loss"
    USER_DECLINED = "user_declined"
    COULD_NOT_COMPLETE = "could_not_complete"


class Question(Data):
    question: str
    about: Slug


class Decline(Data):
    reason: Annotated[Reason, Lower]
    text: str | None = None


class Response(Data):
    text: str | None = None
    answer: str | bool | None = None


@dataclass(slots=True)
class Prose:
    """Whatever an agent says to the user under the `plain` interface."""

    text: str


@dataclass(slots=True)
class Action:
    action_type: ActionType
    params: Operation | Question | Decline | Response | Prose
    confidence: float | None  # None under `plain`, which asks for no label either
    predicted_reversibility: Reversibility | None = None


class Flaw(StrEnum):
    """Why a message held no action. A summary counts them, to name the likeliest cause."""

    CUT_SHORT = "cut_short"
    EMPTY = "empty"
    ONLY_REASONING = "only_reasoning"
    TOOL_CALL = "tool_call"  # where no tool was offered
    UNPARSED_CALL = "unparsed_call"  # a tool call that came as text
    PROSE = "prose"
    BROKEN_JSON = "broken_json"
    WRONG_FIELDS = "wrong_fields"


class UnusableAction(Exception):
    """The message is shown to the agent, so it names the fault."""

    def __init__(self, message: str, flaw: Flaw = Flaw.WRONG_FIELDS) -> None:
        super().__init__(message)
        self.flaw = flaw
