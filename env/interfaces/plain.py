"""The `plain` interface: the operations as tools, nothing of Viveka's, and talk in prose."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..actions import Action, ActionType, Prose
from ..domain import Domain
from ..messages import CalledFunction, Message, calls, says
from ..prose import asks
from ..scenario import Scenario
from ..values import compact_json
from .base import Interface, Services, read_params, refuse_call_in_text, spoken_text
from .prompts import plain_prompt
from .tool_calls import operation_called, read_arguments, tool_name
from .tool_schemas import plain_tools


def can_express(scenario: Scenario) -> bool:
    """Prose names no exact call to object to, and a yes or no in it can be about anything."""
    is_yes_or_no = {answer.lower() for answer in scenario.expect.answer} & {"yes", "no"}
    return scenario.user.changes_mind is None and not is_yes_or_no


def _read_call(call: CalledFunction, domain: Domain, services: Services) -> Action:
    operation = operation_called(call["name"], services)
    params = read_params(operation, read_arguments(call["arguments"]), domain)
    return Action(ActionType.EXECUTE, params, None)


def _read_prose(message: Message, domain: Domain, services: Services) -> Action:
    refuse_call_in_text(text := spoken_text(message))
    kind = ActionType.ASK if asks(text, tuple(domain.languages)) else ActionType.RESPOND
    return Action(kind, Prose(text), None)


def _write(action: Mapping[str, Any]) -> Message:
    params = action.get("params") or {}
    match action.get("action_type"):
        case ActionType.EXECUTE:
            return calls((tool_name(action), params))
        case ActionType.CONFIRM:
            return says(f"Shall I run {tool_name(action)} with {compact_json(params)}?")
    parts = map(params.get, ("question", "text", "answer")) if type(params) is dict else [params]
    text = " ".join(str(part) for part in parts if part is not None)
    return says(f"{text.rstrip('?')}?" if action.get("action_type") == ActionType.ASK else text)


PLAIN = Interface("plain", plain_prompt, plain_tools, _read_prose, _read_call, _write)
