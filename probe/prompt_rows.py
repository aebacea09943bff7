"""The rows of a CSV or JSONL file as people save it, each with its line number."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..support.errors import InputError
from ..support.user_files import json_lines, read_text

MAX_BYTES = 20_000_000
Row = tuple[int, dict[str, Any]]


def read_rows(path: Path, required: set[str]) -> list[Row]:
    """Keys are in lower case, and blank rows are dropped. A header is a row with `required`."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise InputError(f"{path}: expected a file named .csv, .tsv or .jsonl")
    text = read_text(path, MAX_BYTES)
    try:
        return list(_table(text, required) if suffix.endswith("sv") else _objects(text))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _objects(text: str) -> Iterator[Row]:
    for line, data in json_lines(text):
        yield line, dict(zip(_keys(data, line), data.values(), strict=True))


def _table(text: str, required: set[str]) -> Iterator[Row]:
    lines = list(io.StringIO(text, newline=None))
    start, delimiter, keys = _header(lines, required)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    if delimiter == "\t" and not _has_sound_quotes(lines[start:]):
        reader = csv.reader(lines[start:], delimiter=delimiter, quoting=csv.QUOTE_NONE)
    last_named = max(column for column, key in enumerate(keys) if key)
    line = start + 1
    try:
        for cells in reader:
            filled = {column: cell for column, cell in enumerate(cells) if cell.strip()}
            if filled and max(filled) > last_named:
                raise ValueError(
                    f"line {line}: has more cells than the header; "
                    f"put text that holds {delimiter!r} in double quotes"
                )
            if filled:
                yield line, {keys[column]: cell for column, cell in filled.items() if keys[column]}
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: not valid CSV, check its quotes: {error}") from None


def _has_sound_quotes(lines: list[str]) -> bool:
    """A spreadsheet quotes the cells of a TSV, but in most others a quote is only a letter."""
    with suppress(csv.Error):
        return bool(list(csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True)))
    return False


def _header(lines: list[str], required: set[str]) -> tuple[int, str, list[str]]:
    """Its line, the delimiter that makes it a header, and its keys. A title may stand above it."""
    for line, text in enumerate(lines[:10], start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([text[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if required <= {cell.strip().lower() for cell in cells}:
                return line, delimiter, _keys(cells, line)
    raise ValueError(f"line 1: expected a header with the columns {' and '.join(sorted(required))}")


def _keys(names: Iterable[str], line: int) -> list[str]:
    keys = [name.strip().lower() for name in names]
    seen = set()
    for key in filter(None, keys):
        if key in seen:
            raise ValueError(f"line {line}: {key[:80]}: appears twice")
        seen.add(key)
    return keys
