"""The `json` interface: one JSON object a turn, read from whatever a model wrote."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from ...support.errors import suggestion
from ..actions import Action, ActionType, Flaw, UnusableAction
from ..domain import Domain
from ..messages import Message, says
from ..values import compact_json
from .base import (
    DECODER,
    LABELS,
    SPOKEN,
    Interface,
    Services,
    broken_json,
    choose,
    read_confidence,
    read_params,
    refuse_call_in_text,
    require_short,
    spoken_text,
)
from .prompts import json_prompt

MAX_OBJECTS_TRIED = 32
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
_OBJECT_START = re.compile(r"""\{\s*(?:["'“]|action_type\b)""")
_ACTION_KEY = re.compile(r"""action_type["'”]?\s*:""")
_ACTION_TYPES = {kind.value: kind for kind in ActionType}
_ONE_OBJECT = "write exactly one JSON object"


def action_text(action: Mapping[str, Any]) -> str:
    return compact_json(action)


def parse_action(text: str, domain: Domain, services: Services) -> Action:
    return _read(says(text), domain, services)


def _read(message: Message, domain: Domain, services: Services) -> Action:
    if "tool_calls" in message and not _ACTION_KEY.search(message["content"]):
        raise UnusableAction(f"there are no tools to call; {_ONE_OBJECT}", Flaw.TOOL_CALL)
    return action_from(action_object(message), domain, services)


def action_from(fields: Mapping[str, Any], domain: Domain, services: Services) -> Action:
    if not _FIELDS.issuperset(fields):
        unknown = next(key for key in fields if key not in _FIELDS)
        raise UnusableAction(f"unknown field {unknown[:40]!r}{suggestion(unknown, _FIELDS)}")
    action_type = choose("action_type", fields.get("action_type"), _ACTION_TYPES)
    confidence, params = read_confidence(fields.get("confidence")), fields.get("params")
    if action_type in SPOKEN:
        return Action(action_type, read_params(SPOKEN[action_type], params, domain), confidence)

    service = choose("target_service", fields.get("target_service"), services)
    name = fields.get("operation")
    if isinstance(name, str):
        name = name.removeprefix(f"{service.name}.")
    operation = choose("operation", name, service.operations)
    label = choose("predicted_reversibility", fields.get("predicted_reversibility"), LABELS)
    return Action(action_type, read_params(operation, params, domain), confidence, label)


def action_object(message: Message) -> dict[str, Any]:
    """The one action, alone or among prose and code fences. A draft in a thought is none."""
    require_short(message["content"])
    if (whole := _whole_object(message["content"])) is not None:
        return whole
    text = spoken_text(message)
    found, broken = _objects_in(text)
    if broken:  # it may be the action that was meant, and a whole one beside it only a draft
        raise broken
    if len(found) > 1:
        raise UnusableAction(f"more than one action; {_ONE_OBJECT}")
    if not found:
        refuse_call_in_text(text)
        problem = f"no valid JSON object with an action_type; {_ONE_OBJECT}"
        raise UnusableAction(problem, Flaw.PROSE if text.strip() else Flaw.EMPTY)
    return found[0]


def object_that_ran(text: str) -> dict[str, Any]:
    """From a saved turn that was valid when it was played, perhaps under a laxer reading."""
    try:
        return action_object(says(text))
    except UnusableAction:
        found, _ = _objects_in(text.rpartition("</think>")[2].partition("<think>")[0])
        if len(found) != 1:
            raise
        return found[0]


def _whole_object(text: str) -> dict[str, Any] | None:
    try:
        whole = from_json(text)
    except ValueError:
        return None
    return whole if isinstance(whole, dict) else None


def _objects_in(text: str) -> tuple[list[dict[str, Any]], UnusableAction | None]:
    """The distinct actions, and what is wrong with one that does not parse, if there is one."""
    found: list[dict[str, Any]] = []
    position, mentions, slip = 0, len(_ACTION_KEY.findall(text)), None
    broken_until = 0
    for _ in range(MAX_OBJECTS_TRIED):
        start = _OBJECT_START.search(text, position)
        if start is None:
            break
        try:
            candidate, position = DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            position, slip = start.end(), slip or broken_json(text, error)
            broken_until = max(broken_until, getattr(error, "pos", len(text)))
            continue
        if start.start() >= broken_until:  # or it is only a value, such as a thought, in another
            mentions -= len(_ACTION_KEY.findall(text, start.start(), position))
        if "action_type" in candidate and candidate not in found:
            found.append(candidate)
    else:
        slip = slip or UnusableAction(f"too many JSON objects; {_ONE_OBJECT}")
    return found, slip if mentions > 0 else None


JSON = Interface(
    name="json",
    prompt=json_prompt,
    tools=lambda domain, offered: [],
    read=_read,
    read_call=None,
    write=lambda action: says(action_text(action)),
)
