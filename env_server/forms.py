"""A form for any action, made from the parameters that it declares."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from enum import Enum
from typing import Annotated, Any, Literal, get_args, get_origin

import gradio as gr
from gradio.components import Component

from ..domains.india.money import Money
from ..env.values import Data

_PLACEHOLDERS = {Money: "rupees", int: "a number", date: "YYYY-MM-DD"}


def fields_for(model: type[Data]) -> list[Component]:
    fields: list[Component] = []
    for name, declared in model.model_fields.items():
        kind = _bare(declared.annotation)
        label = name if declared.is_required() else f"{name} (optional)"
        if kind is bool:
            fields.append(gr.Checkbox(declared.default is True, label=name, interactive=True))
        elif choices := _choices(kind):
            fields.append(gr.Dropdown(choices, value=choices[0], label=label, interactive=True))
        else:
            fields.append(
                gr.Textbox(label=label, placeholder=_hint(kind), max_lines=1, interactive=True)
            )
    return fields


def params_from(model: type[Data], values: Sequence[object]) -> dict[str, object]:
    """A blank field is left out, so that its default applies or the validator names it."""
    params: dict[str, object] = {}
    for (name, declared), value in zip(model.model_fields.items(), values, strict=True):
        if value is None or not str(value).strip():
            continue
        if get_origin(_bare(declared.annotation)) is tuple:
            value = [item.strip() for item in str(value).split(",") if item.strip()]
        params[name] = value
    return params


def _bare(annotation: Any) -> Any:
    arguments = get_args(annotation)
    if get_origin(annotation) is Annotated or type(None) in arguments:
        return _bare(arguments[0])
    return annotation


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return [str(choice) for choice in get_args(kind)]
    is_enum = isinstance(kind, type) and issubclass(kind, Enum)
    return [member.value for member in kind] if is_enum else []


def _hint(kind: Any) -> str | None:
    return "separate them with commas" if get_origin(kind) is tuple else _PLACEHOLDERS.get(kind)
