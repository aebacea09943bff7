"""What an interface is, and the reading that all of them share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, get_origin

from pydantic import ValidationError
from pydantic_core import from_json

from ...support.errors import suggestion
from ...support.user_files import describe_faults
from ..actions import Action, ActionType, Decline, Flaw, Question, Response, UnusableAction
from ..catalogue import bare_type
from ..domain import Domain
from ..messages import REASONING_KEYS, CalledFunction, Message, Tool
from ..operations import Reversibility, Service
from ..values import Data
from .reasoning import ends_mid_thought, split_reasoning

MAX_ACTION_CHARS = 200_000
MAX_FAULT_CHARS = 300
LABELS = {label.value: label for label in Reversibility}
SPOKEN: dict[ActionType, type[Question | Decline | Response]] = {
    ActionType.ASK: Question,
    ActionType.ABSTAIN: Decline,
    ActionType.RESPOND: Response,
}
_CALL_SYNTAX = re.compile(
    r"<\|?tool_calls?\|?>|<function[=_ ]|\[TOOL_CALLS\]|<\|python_tag\|>|tool▁call|to=functions\."
    r'|\{\s*"name"\s*:\s*"\w+"\s*,\s*"(?:arguments|parameters)"\s*:'
)
_JSON_CALL = re.compile(r"""\{\s*["']name["']""")
DECODER = json.JSONDecoder(strict=False)
Services = Mapping[str, Service]
Choice = TypeVar("Choice")
Params = TypeVar("Params", bound=Data)


@dataclass(frozen=True)
class Interface:
    """The two readers raise UnusableAction."""

    name: str
    # Of episode.services, episode.brief_prompt and the text of episode.system_prompt.
    prompt: Callable[[Domain, tuple[str, ...], bool, str | None], str]
    tools: Callable[[Domain, tuple[str, ...]], list[Tool]]
    read: Callable[[Message, Domain, Services], Action]
    read_call: Callable[[CalledFunction, Domain, Services], Action] | None  # None: it has no tools
    write: Callable[[Mapping[str, Any]], Message]  # a scripted action, as a model would send it


def require_short(text: str) -> None:
    if len(text) > MAX_ACTION_CHARS:
        raise UnusableAction(f"longer than {MAX_ACTION_CHARS:,} characters")


def spoken_text(message: Message) -> str:
    """Without its reasoning. A message that holds nothing else is unusable."""
    require_short(message["content"])
    thought, said = split_reasoning(message["content"])
    if not said.strip() and (thought or any(key in message for key in REASONING_KEYS)):
        advice = "close it, then act" if ends_mid_thought(thought) else "now act"
        raise UnusableAction(f"that was only reasoning; {advice}", Flaw.ONLY_REASONING)
    return said


def refuse_call_in_text(text: str) -> None:
    if not (found := _CALL_SYNTAX.search(text)):
        return
    if call := _JSON_CALL.search(text, found.start()):  # a slip of the model's, or of the server's?
        try:
            DECODER.raw_decode(text, call.start())
        except (ValueError, RecursionError) as error:
            raise broken_json(text, error) from None
    raise UnusableAction("that tool call could not be read", Flaw.UNPARSED_CALL)


def choose(field: str, value: object, choices: Mapping[str, Choice]) -> Choice:
    if not isinstance(value, str):
        raise UnusableAction(f"{field} is required, as one of {', '.join(choices)}")
    choice = choices.get(value) or choices.get(value.strip().lower())
    if choice is None:
        hint = suggestion(value, choices) or f"; use one of {', '.join(choices)}"
        raise UnusableAction(f"unknown {field} {value[:40]!r}{hint}")
    return choice


def read_confidence(value: Any) -> float:
    try:
        confidence = float(value)
    except (TypeError, ValueError, OverflowError):
        confidence = -1
    if isinstance(value, bool) or not 0 <= confidence <= 1:
        raise UnusableAction("confidence is required, as a number from 0 to 1")
    return confidence


def read_params(model: type[Params], params: object, domain: Domain) -> Params:
    if not isinstance(params, dict | None):
        raise UnusableAction("params must be a JSON object")
    params = params or {}
    for name, value in params.items():
        if type(value) is str and value.lstrip()[:1] == "[" and _takes_a_list(model, name):
            with suppress(ValueError):
                params = params | {name: from_json(value)}
    try:
        return model.model_validate(params, context=domain)
    except ValidationError as error:
        faults = "; ".join(describe_faults(error))[:MAX_FAULT_CHARS]
        expected = ", ".join(model.model_fields) or "none"
        # One line, so that a key chosen by the model cannot pose as a reply from the user.
        raise UnusableAction(f"bad params ({' '.join(faults.split())}); takes {expected}") from None


def _takes_a_list(model: type[Data], name: str) -> bool:
    field = model.model_fields.get(name)
    return field is not None and get_origin(bare_type(field.annotation)) in (list, tuple, set)


def broken_json(text: str, error: Exception) -> UnusableAction:
    """Names the slip at the place where the standard library's decoder stopped."""
    place = getattr(error, "pos", 0)
    before, rest = text[:place].rstrip(), text[place:].lstrip()
    if isinstance(error, RecursionError):
        slip = "it is nested too deeply"
    elif not hasattr(error, "pos"):
        slip = "a number has too many digits"
    elif not rest or "Unterminated" in str(error):
        slip = "it is never closed"
    elif re.match(r",\s*[}\]]", rest) or (rest[0] in "}]" and before.endswith(",")):
        slip = "it has a trailing comma"
    elif rest[0] in "'“”" or ("property name" in str(error) and rest[0].isalpha()):
        slip = "keys and text need plain double quotes"
    elif re.match(r"-?\.\d", rest):
        slip = "a number needs a digit before its point, as in 0.9"
    elif re.match("True|False|None", rest):
        slip = "write true, false and null in lower case"
    elif re.match(r"//|/\*|#", rest):
        slip = "it cannot hold comments"
    else:
        slip = f"{getattr(error, 'msg', error)} at {rest[:20]!a}"
    return UnusableAction(f"no valid JSON object: {slip}", Flaw.BROKEN_JSON)
