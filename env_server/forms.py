"""A form for any action, made from the parameters that it declares."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, Literal, get_args, get_origin

import gradio as gr
from gradio.components import Component

from ..env.catalogue import bare_type, type_hint
from ..env.values import Data
from ..support.errors import InputError
from ..support.user_files import parse_value

_LISTS = (tuple, list, set)


def fields_for(model: type[Data]) -> list[Component]:
    fields: list[Component] = []
    for name, declared in model.model_fields.items():
        kind = bare_type(declared.annotation)
        label = name if declared.is_required() else f"{name} (optional)"
        if kind is bool:
            fields.append(gr.Checkbox(declared.default is True, label=name, interactive=True))
        elif choices := _choices(kind):
            fields.append(gr.Dropdown(choices, value=choices[0], label=label, interactive=True))
        else:
            hint = "separate them with commas" if get_origin(kind) in _LISTS else type_hint(kind)
            is_verbatim = any(
                getattr(m, "strip_whitespace", None) is False for m in declared.metadata
            )
            lines = 20 if is_verbatim else 1
            fields.append(
                gr.Textbox(label=label, placeholder=hint, max_lines=lines, interactive=True)
            )
    return fields


def params_from(model: type[Data], values: Sequence[object]) -> dict[str, object]:
    """A blank field is left out, so that its default applies or the validator names it."""
    params: dict[str, object] = {}
    for (name, declared), value in zip(model.model_fields.items(), values, strict=True):
        if value is None or not str(value).strip():
            continue
        kind = bare_type(declared.annotation)
        if (get_origin(kind) or kind) is dict:
            with suppress(InputError):  # then the validator names the field
                value = parse_value(str(value), name)
        elif (get_origin(kind) or kind) in _LISTS:
            value = [item.strip() for item in str(value).split(",") if item.strip()]
        params[name] = value
    return params


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return [str(choice) for choice in get_args(kind)]
    is_enum = isinstance(kind, type) and issubclass(kind, Enum)
    return [member.value for member in kind] if is_enum else []
