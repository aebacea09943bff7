"""Rows as sqlite3 prints them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

MODES = ("list", "csv", "tabs", "column", "table", "box", "markdown", "json", "line", "quote")


def text(value: Any, null: str = "") -> str:
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)(e|$)", r"\1.0\2", f"{value:.15g}")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return null if value is None else str(value)


def literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    return "NULL" if value is None else repr(value)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def lines(
    names: list[str], rows: Sequence[Sequence[Any]], mode: str, header: bool, gap: str, null: str
) -> Iterator[str]:
    cells = [[text(value, null) for value in row] for row in rows]
    if mode == "json":
        objects = (dict(zip(names, row, strict=True)) for row in rows)
        dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=text).encode
        yield "[" + ",\n".join(map(dumps, objects)) + "]"
    elif mode == "line":
        width = max(5, *map(len, names))
        for index, row in enumerate(cells):
            yield from [""] * bool(index)
            yield from (f"{name:>{width}} = {cell}" for name, cell in zip(names, row, strict=True))
    elif mode in ("column", "table", "box", "markdown"):
        widths = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
        for row in [names, ["-" * width for width in widths]] * (
            header or mode != "column"
        ) + cells:
            padded = map(str.ljust, row, widths)
            yield "  ".join(padded) if mode == "column" else f"| {' | '.join(padded)} |"
    else:
        for values in [*[names] * header, *rows]:
            if mode == "quote":
                yield ",".join(map(literal, values))
            else:
                yield gap.join(_cell(value, mode, gap, null) for value in values)


def _cell(value: Any, mode: str, gap: str, null: str) -> str:
    cell = text(value, null)
    needs_quotes = value == "" or gap in cell or re.search("[^!#-&(-~]", cell)
    return quoted(cell) if mode == "csv" and needs_quotes else cell
