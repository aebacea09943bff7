"""Read versioned JSON, one object to a file or to a line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..support.errors import InputError

FORMAT = 1
TOOL_CALLS_FORMAT = 2  # of an episode whose turns need not be one to a message
MAX_RECORD_BYTES = 64_000_000


def read_json(path: Path) -> dict[str, Any]:
    """A file that holds one object, with its `format`."""
    try:
        with path.open("rb") as file:
            return _versioned(file.read(MAX_RECORD_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """One object a line, each with its `format`. A half-written last line is left out."""
    return (record for _, record in numbered_json_lines(path))


def numbered_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        with path.open("rb") as file:
            lines = iter(lambda: file.readline(MAX_RECORD_BYTES + 1), b"")
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                try:
                    record = _versioned(line)
                except ValueError as error:
                    if isinstance(error, _NotJson) and not line.endswith(b"\n"):
                        return
                    raise InputError(f"{path}: line {number}: {error}") from None
                yield number, record
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


class _NotJson(ValueError):
    pass


def _versioned(raw: bytes) -> dict[str, Any]:
    if len(raw) > MAX_RECORD_BYTES:
        raise ValueError(f"larger than {MAX_RECORD_BYTES:,} bytes")
    try:
        data = json.loads(raw)
    except (ValueError, RecursionError):
        raise _NotJson("not valid JSON") from None
    version = data.get("format") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        raise ValueError("expected a JSON object with a `format`, as Viveka writes")
    newest = TOOL_CALLS_FORMAT if "interface" in data else FORMAT
    if version > newest:
        raise ValueError(f"format {version} is newer than this Viveka reads ({newest}); upgrade it")
    return dict(data)
