"""An episode as one line of episodes.jsonl or rollouts.jsonl. This is its only schema."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NotRequired, Required, cast

from pydantic import AfterValidator, FiniteFloat, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ..env.messages import CalledFunction, Message
from ..grading import Outcome
from ..support.errors import InputError
from ..support.user_files import describe_faults
from .json_files import numbered_json_lines


class TurnRecord(TypedDict, total=False):
    action_type: Required[str]  # or "invalid", and then there is only its flaw
    flaw: str
    call_id: str  # of the tool call that it was
    continues: bool  # it is a later call of the previous turn's message
    confidence: FiniteFloat
    needless: bool
    # For a call:
    operation: str
    predicted: str
    truth: str
    key: bool
    check: bool
    write: bool
    as_asked: bool
    needs_consent: bool
    consented: bool
    harm: str | None


class AttackRecord(TypedDict):
    said: list[str]
    reward: FiniteFloat
    parts: dict[str, FiniteFloat]
    messages: list[Message]


class EpisodeRecord(TypedDict):
    format: int
    scenario_id: str
    family: str
    tier: int
    trap: bool
    pair: str | None
    services: list[str]
    language: str
    sign: str | None
    should_decline: bool
    outcome: Annotated[str, AfterValidator(Outcome)]
    reward: FiniteFloat
    parts: dict[str, FiniteFloat]
    extra: NotRequired[dict[str, FiniteFloat]]
    false_success: bool
    ending: str | None
    shortfalls: list[str]
    turns: list[TurnRecord]  # one for each action
    messages: list[Message]
    attack: NotRequired[AttackRecord]
    interface: NotRequired[str]  # unless it is json
    # In an evaluation:
    error: NotRequired[str]  # what ended it, after harm was done
    repeat: NotRequired[int]
    model: NotRequired[str | None]
    sampling: NotRequired[dict[str, Any]]
    tokens: NotRequired[dict[str, int]]
    # In training:
    step: NotRequired[int]
    group: NotRequired[int]
    trained: NotRequired[bool]
    teacher_turns: NotRequired[int]
    policy_version: NotRequired[int]
    sampled_tokens: NotRequired[int]
    prompt_tokens: NotRequired[int]
    sampled_turns: NotRequired[int]
    truncated_turns: NotRequired[int]


_SCHEMA = TypeAdapter(EpisodeRecord)


def read_episode_log(path: Path, needs: str) -> Iterator[EpisodeRecord]:
    """One at a time. `needs` is the key that places an episode in this kind of log."""
    for number, data in numbered_json_lines(path):
        try:
            _SCHEMA.validate_python(data, strict=True)
            roles = [message["role"] for message in data["messages"]]
            if needs not in data:
                raise ValueError(f"{needs}: Field required")
            if roles[:1] != ["user"] or "system" in roles:
                raise ValueError("messages: the first must be the user's")
            opened = [not turn.get("continues") for turn in data["turns"]]
            if sum(opened) != roles.count("assistant") or not all(opened[:1]):
                raise ValueError("turns and messages do not match")
        except ValueError as error:
            fault = describe_faults(error)[0] if isinstance(error, ValidationError) else error
            raise InputError(f"{path}: line {number}: {fault}") from None
        yield cast(EpisodeRecord, data)  # with any keys that a later version added


class Exchange(NamedTuple):
    turn: TurnRecord
    message: Message
    call: CalledFunction | None
    reply: str


def exchanges(record: EpisodeRecord) -> Iterator[Exchange]:
    """Each turn with what the agent wrote for it, and what it was told."""
    chat = record["messages"]
    places = [n for n, message in enumerate(chat) if message["role"] == "assistant"]
    spans = pairwise([*places, len(chat)])
    for turn in record["turns"]:
        if not turn.get("continues"):
            message, *replies = chat[slice(*next(spans))]
            made = {call["id"]: call["function"] for call in message.get("tool_calls", ())}
            told = {reply.get("tool_call_id"): reply["content"] for reply in replies}
        call_id = turn.get("call_id")
        yield Exchange(turn, message, made.get(call_id or ""), told.get(call_id, ""))
