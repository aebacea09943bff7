"""A form for any action, made from the parameters that it declares, and the action read back."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from ...env.actions import ActionType, UnusableAction
from ...env.catalogue import bare_type, type_hint
from ...env.domain import Domain
from ...env.interfaces.base import SPOKEN, Services
from ...env.interfaces.json_actions import action_text, parse_action
from ...env.operations import Operation
from ...env.values import Data
from ...support.errors import InputError
from ...support.user_files import parse_value
from .patterns import in_words

_LISTS = (tuple, list, set)
_PROBLEMS = {  # in place of pydantic's words
    "missing": "Fill this in",
    "int_parsing": "Give a whole number",
    "float_parsing": "Give a number",
    "too_short": "Give at least {min_length}",
    "too_long": "Give at most {max_length}",
    "string_too_short": "Give at least {min_length} characters",
    "string_too_long": "Give at most {max_length} characters",
    "greater_than_equal": "Give {ge} or more",
    "less_than_equal": "Give {le} or less",
    "dict_type": "Write it as {{key: value}}",
}


@dataclass(frozen=True)
class FormField:
    name: str
    is_required: bool
    choices: Mapping[str, object]  # by the text that a browser sends; empty for free text
    hint: str
    is_verbatim: bool  # such as a command, which may have several lines
    holds: Any  # its type, without arguments


class BadForm(Exception):
    def __init__(self, problems: Mapping[str, str]) -> None:
        self.problems = problems  # by parameter, or under "" for the whole form


@cache
def fields_of(model: type[Data]) -> list[FormField]:
    return [_field(name, declared) for name, declared in model.model_fields.items()]


def _field(name: str, declared: FieldInfo) -> FormField:
    kind = bare_type(declared.annotation)
    holds = get_origin(kind) or kind
    values: tuple[object, ...] = get_args(kind) if holds is Literal else ()
    if isinstance(kind, type) and issubclass(kind, Enum):
        values = tuple(member.value for member in kind)
    choices = {"yes": True, "no": False} if kind is bool else {str(one): one for one in values}
    patterns = (getattr(limit, "pattern", None) for limit in declared.metadata)
    shape = in_words(next((p for p in patterns if isinstance(p, str)), ""))
    hint = shape if shape and "," not in shape else type_hint(kind)  # a long one waits for a slip
    if holds in _LISTS:
        hint = "one or more, with commas between them"
    elif choices:
        usual = (text for text, value in choices.items() if value == declared.default)
        hint = next((f"{text}, if you choose nothing" for text in usual), "")
    is_verbatim = any(getattr(m, "strip_whitespace", None) is False for m in declared.metadata)
    return FormField(name, declared.is_required(), choices, hint, is_verbatim, holds)


def action_in(typed: Mapping[str, str], domain: Domain, services: Services) -> str:
    """As a model would write it. Raises BadForm, so that a slip uses no turn."""
    kind = typed.get("action_type", "")
    action: dict[str, object] = {"action_type": kind, "confidence": typed.get("confidence")}
    model: type[Data] | None = domain.operations.get(typed.get("operation", ""))
    if kind in SPOKEN:
        model = SPOKEN[ActionType(kind)]
    if model is None:
        raise BadForm({"": "Choose an operation."})
    if issubclass(model, Operation):
        action["target_service"] = model.service_name
        action["operation"] = model.operation_name
        action["predicted_reversibility"] = typed.get("label")
    action["params"] = params = params_in(typed, model)
    try:
        model.model_validate(params, context=domain)
        parse_action(text := action_text(action), domain, services)
    except ValidationError as error:
        faults = error.errors()
        raise BadForm({str(next(iter(f["loc"]), "")): _problem(f) for f in faults}) from None
    except UnusableAction as fault:
        raise BadForm({"": _sentence(str(fault))}) from None
    return text


def params_in(typed: Mapping[str, str], model: type[Data]) -> dict[str, object]:
    """A blank field is left out, so that its default applies or the validator names it."""
    given = ((field, typed.get(f"params.{field.name}", "")) for field in fields_of(model))
    return {field.name: _value(field, text) for field, text in given if text.strip()}


def _value(field: FormField, text: str) -> object:
    if field.holds is dict or (field.holds in _LISTS and text.lstrip().startswith("[")):
        with suppress(InputError):  # then the validator names the field
            return parse_value(text, field.name)
    if field.holds in _LISTS:
        return [item.strip() for item in text.split(",") if item.strip()]
    return field.choices.get(text, text.replace("\r\n", "\n"))


def _problem(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "string_pattern_mismatch":
        words = in_words(fault["ctx"]["pattern"])
        return f"Give {words}." if words else "The service does not take it in this form."
    if fault["type"] in _PROBLEMS:
        return _sentence(_PROBLEMS[fault["type"]].format(**fault.get("ctx", {})))
    return _sentence(fault["msg"].removeprefix("Value error, "))


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:].rstrip('.')}."
