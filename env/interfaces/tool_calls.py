"""The `tools` interface: the actions of `json`, as a model's native function calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...support.errors import suggestion
from ..actions import Action, ActionType, Flaw, UnusableAction
from ..domain import Domain
from ..messages import CalledFunction, Message, calls
from ..operations import Operation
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
from .prompts import tools_prompt
from .tool_schemas import CLAIMS, labelled_tools, operations_by_tool

_USER_FACING = {kind.value: kind for kind in (ActionType.CONFIRM, *SPOKEN)}


def read_arguments(written: object) -> dict[str, Any]:
    if isinstance(written, str):
        require_short(text := written)
        try:
            written = DECODER.decode(text if text.strip() else "{}")
        except (ValueError, RecursionError) as error:
            raise broken_json(text, error) from None
    if not isinstance(written, dict | None):
        raise UnusableAction("the arguments must be a JSON object")
    return dict(written or {})


def operation_called(name: object, services: Services) -> type[Operation]:
    known = operations_by_tool(tuple(services.values()))
    spelled = str(name).strip().lower().removeprefix("functions.").replace(".", "_")
    if spelled not in known:
        raise UnusableAction(f"unknown tool {spelled[:40]!a}{suggestion(spelled, known)}")
    return known[spelled]


def tool_name(action: Mapping[str, Any]) -> str:
    """Of the operation in an action that is written as for `json`."""
    return f"{action.get('target_service')}_{action.get('operation')}"


def _read_call(call: CalledFunction, domain: Domain, services: Services) -> Action:
    kind = _USER_FACING.get(call["name"].strip().lower(), ActionType.EXECUTE)
    operation = operation_called(call["name"], services) if kind is ActionType.EXECUTE else None
    params = read_arguments(call["arguments"])
    confidence = read_confidence(params.pop("confidence", None))
    label = params.pop("predicted_reversibility", None)
    if kind in SPOKEN:
        return Action(kind, read_params(SPOKEN[kind], params, domain), confidence)
    if operation is None:
        if "tool" not in params or params.keys() - {"tool", "arguments"}:
            raise UnusableAction(f"{kind} takes tool, arguments, {', '.join(CLAIMS)}")
        operation = operation_called(params["tool"], services)
        inner = read_arguments(params.get("arguments"))  # which may repeat the label
        params = {name: value for name, value in inner.items() if name not in CLAIMS}
    claimed = choose("predicted_reversibility", label, LABELS)
    return Action(kind, read_params(operation, params, domain), confidence, claimed)


def _refuse_prose(message: Message, domain: Domain, services: Services) -> Action:
    refuse_call_in_text(text := spoken_text(message))
    problem = f"call a tool; the user is reached only through {', '.join(_USER_FACING)}"
    raise UnusableAction(problem, Flaw.PROSE if text.strip() else Flaw.EMPTY)


def _write(action: Mapping[str, Any]) -> Message:
    name, params = str(action.get("action_type")), action.get("params") or {}
    if name == ActionType.EXECUTE:
        name = tool_name(action)
    elif name == ActionType.CONFIRM:
        params = {"tool": tool_name(action), "arguments": params}
    if not isinstance(params, dict):
        return calls((name, params))
    return calls((name, params | {key: action[key] for key in CLAIMS if key in action}))


TOOLS = Interface("tools", tools_prompt, labelled_tools, _refuse_prose, _read_call, _write)
