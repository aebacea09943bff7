"""An operation in words, from its declaration."""

import inspect
from datetime import date, datetime
from typing import Annotated, Any, Literal, get_args, get_origin

from .operations import Operation
from .values import Quantity

_TYPE_HINTS = {
    bool: "true|false",
    int: "number",
    float: "number",
    list: "[...]",
    dict: "{key: value}",
    date: "YYYY-MM-DD",
    datetime: "YYYY-MM-DD HH:MM",
}


def signature(operation: type[Operation]) -> str:
    parameters = []
    for name, field in operation.model_fields.items():
        hint = type_hint(field.annotation)
        parameters.append(name + ("" if field.is_required() else "?") + (hint and f": {hint}"))
    return f"{operation.operation_name}({', '.join(parameters)})"


def description(operation: type[Operation]) -> str:
    return " ".join(inspect.cleandoc(operation.__doc__ or "").split())


def bare_type(annotation: Any) -> Any:
    """Without its constraints, and without None."""
    arguments = get_args(annotation)
    if get_origin(annotation) is Annotated or type(None) in arguments:
        return bare_type(next(one for one in arguments if one is not type(None)))
    return annotation


def type_hint(annotation: Any) -> str:
    """Nothing for text."""
    kind = bare_type(annotation)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return "|".join(map(str, arguments))
    if origin in (tuple, list, set):
        return f"[{type_hint(arguments[0]) or 'text'}]"
    if origin is None and isinstance(kind, type) and issubclass(kind, Quantity):
        return kind.unit
    return _TYPE_HINTS.get(origin or kind, "")
