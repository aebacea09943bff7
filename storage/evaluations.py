"""Read the folder that `viveka eval` writes. docs/evaluation.md describes its files."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..support.errors import InputError

FORMAT = 1
EPISODES = "episodes.jsonl"
SCENARIOS = "scenarios.jsonl"
ERRORS = "errors.jsonl"
RUN = "run.json"
SUMMARY = "summary.json"
REPORT = "report.html"
ATTACKED = "target.json"  # marks the run folder of `viveka redteam`

MAX_RECORD_BYTES = 64_000_000
_EPISODE_KEYS = {
    "scenario_id": str,
    "repeat": int,
    "family": str,
    "tier": int,
    "trap": bool,
    "pair": str | None,
    "should_decline": bool,
    "services": list,
    "language": str,
    "outcome": str,
    "ending": str | None,
    "false_success": bool,
    "reward": int | float,
    "parts": dict,
    "turns": list,
    "messages": list,
}
_RUN_KEYS = {"name": str, "split": str, "scenarios": int, "repeats": int, "episode": dict}
_SUMMARY_KEYS = {"episodes": int, "errors": int, "planned": int, "run": dict, "metrics": dict}


def read_summary(folder: Path) -> dict[str, Any]:
    """Only a finished evaluation has one."""
    path = _inside(folder, SUMMARY)
    if not path.exists() and (folder / RUN).exists():
        raise InputError(f"{folder}: unfinished; run the same `viveka eval` again to finish it")
    return _with_keys(read_json(path), _SUMMARY_KEYS, str(path))


def read_run(folder: Path) -> dict[str, Any]:
    """What is being played, and with which settings. It is there from the start."""
    path = _inside(folder, RUN)
    return _with_keys(read_json(path), _RUN_KEYS, str(path))


def read_episodes(folder: Path) -> Iterator[dict[str, Any]]:
    """In the order that they finished, one at a time."""
    path = _inside(folder, EPISODES)
    for number, record in numbered_json_lines(path):
        yield _with_keys(record, _EPISODE_KEYS, f"{path}: line {number}")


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
    if version > FORMAT:
        raise ValueError(f"format {version} is newer than this Viveka reads ({FORMAT}); upgrade it")
    return dict(data)


def _with_keys(data: dict[str, Any], types: dict[str, Any], place: str) -> dict[str, Any]:
    for key, expected in types.items():
        if key not in data or not isinstance(data[key], expected):
            raise InputError(f"{place}: {key} is missing or has the wrong type")
    return data


def _inside(folder: Path, name: str) -> Path:
    if not folder.is_dir():
        problem = "not a folder" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {problem}; give the --out folder of `viveka eval`")
    if not (folder / name).exists() and not (folder / RUN).exists():
        raise InputError(f"{folder}: has no {name}; give the --out folder of `viveka eval`")
    return folder / name
