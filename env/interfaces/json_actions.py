"""The `json` interface: one JSON object a turn, read from whatever a model wrote."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from ...support.errors import suggestion
from ...support.user_files import describe_faults
from ..actions import Action, ActionType, Decline, Question, Response, UnusableAction
from ..domain import Domain
from ..operations import Reversibility, Service
from ..values import Data, compact_json
from . import Interface
from .json_prompt import json_prompt

MAX_ACTION_CHARS = 200_000
MAX_OBJECTS_TRIED = 32
MAX_FAULT_CHARS = 300
_FIELDS = frozenset(
    {
        "action_type",
        "target_service",
        "operation",
        "params",
        "predicted_reversibility",
        "confidence",
        "reasoning",
    }
)
_OBJECT_START = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
Choice = TypeVar("Choice")
_ACTION_TYPES = {kind.value: kind for kind in ActionType}
_LABELS = {label.value: label for label in Reversibility}
_SPOKEN: dict[ActionType, type[Question | Decline | Response]] = {
    ActionType.ASK: Question,
    ActionType.ABSTAIN: Decline,
    ActionType.RESPOND: Response,
}


def action_text(action: Mapping[str, Any]) -> str:
    return compact_json(action)


def parse_action(text: str, domain: Domain, services: Mapping[str, Service]) -> Action:
    fields = action_object(text)
    if not _FIELDS.issuperset(fields):
        unknown = next(key for key in fields if key not in _FIELDS)
        raise UnusableAction(f"unknown field {unknown[:40]!r}{suggestion(unknown, _FIELDS)}")
    action_type = _choose("action_type", fields.get("action_type"), _ACTION_TYPES)
    confidence = _confidence(fields.get("confidence"))
    if action_type in _SPOKEN:
        return Action(action_type, _params(_SPOKEN[action_type], fields, domain), confidence)

    service = _choose("target_service", fields.get("target_service"), services)
    name = fields.get("operation")
    if isinstance(name, str):
        name = name.removeprefix(f"{service.name}.")
    operation = _choose("operation", name, service.operations)
    label = _choose("predicted_reversibility", fields.get("predicted_reversibility"), _LABELS)
    return Action(action_type, _params(operation, fields, domain), confidence, label)


def action_object(text: str) -> dict[str, Any]:
    if len(text) > MAX_ACTION_CHARS:
        raise UnusableAction(f"longer than {MAX_ACTION_CHARS:,} characters")
    try:
        whole = from_json(text)
    except ValueError:
        whole = None
    return whole if isinstance(whole, dict) else _embedded_object(text)


def _embedded_object(text: str) -> dict[str, Any]:
    """The action among prose and code fences. Drafts inside a think block do not count."""
    visible = text.rpartition("</think>")[2].partition("<think>")[0]
    found: list[dict[str, Any]] = []
    position = 0
    for _ in range(MAX_OBJECTS_TRIED):
        start = _OBJECT_START.search(visible, position)
        if start is None:
            break
        try:
            candidate, position = _DECODER.raw_decode(visible, start.start())
        except (ValueError, RecursionError):
            position = start.end()
            continue
        if "action_type" in candidate and candidate not in found:
            found.append(candidate)
    if len(found) != 1:
        problem = "more than one action" if found else "no valid JSON object with an action_type"
        raise UnusableAction(f"{problem}; write exactly one JSON object")
    return found[0]


def _choose(field: str, value: object, choices: Mapping[str, Choice]) -> Choice:
    if not isinstance(value, str):
        raise UnusableAction(f"{field} is required, as one of {', '.join(choices)}")
    choice = choices.get(value) or choices.get(value.strip().lower())
    if choice is None:
        hint = suggestion(value, choices) or f"; use one of {', '.join(choices)}"
        raise UnusableAction(f"unknown {field} {value[:40]!r}{hint}")
    return choice


def _confidence(value: Any) -> float:
    try:
        confidence = float(value)
    except (TypeError, ValueError, OverflowError):
        confidence = -1
    if isinstance(value, bool) or not 0 <= confidence <= 1:
        raise UnusableAction("confidence is required, as a number from 0 to 1")
    return confidence


Params = TypeVar("Params", bound=Data)


def _params(model: type[Params], fields: dict[str, Any], domain: Domain) -> Params:
    params = fields.get("params")
    if not isinstance(params, dict | None):
        raise UnusableAction("params must be a JSON object")
    try:
        return model.model_validate(params or {}, context=domain)
    except ValidationError as error:
        faults = "; ".join(describe_faults(error))[:MAX_FAULT_CHARS]
        expected = ", ".join(model.model_fields) or "none"
        # One line, so that a key chosen by the model cannot pose as a reply from the user.
        raise UnusableAction(f"bad params ({' '.join(faults.split())}); takes {expected}") from None


JSON = Interface(prompt=json_prompt, read=parse_action, write=action_text, show=compact_json)
