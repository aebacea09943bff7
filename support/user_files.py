"""Read the YAML and JSON that people write, within limits and without YAML's guesses."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from .errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # counted with every alias expanded

_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"


class Unquoted(str):
    """Text that was typed with no quotes round it, so it may stand for a number or a boolean."""


def typed(data: Any) -> Any:
    """For values that no schema types: unquoted numbers, true and false become what they spell."""
    if isinstance(data, dict):
        return {str(key): typed(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(typed, data))
    if not isinstance(data, Unquoted):
        return data
    for kind in (int, float) if any(map(str.isdigit, data)) else ():
        with suppress(ValueError):
            return kind(data)
    return {"true": True, "false": False}.get(data.lower(), str(data))


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to type, so 0123, 10:00 and no stay as written."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_MERGE, _NULL)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._deepest = 0
        self._values = 0
        self._extent: dict[yaml.Node, tuple[int, int]] = {}

    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node))
        return text if node.style else Unquoted(text)

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = f"line {event.start_mark.line + 1}"
        if getattr(event, "tag", None):
            raise ValueError(f"{line}: YAML tags are not supported; quote text that starts with !")
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if node not in self._extent:
                raise ValueError(f"{line}: an alias refers to itself")
            self._admit(*self._extent[node], line)
            return node
        values, deepest, self._deepest = self._values, self._deepest, 0
        self._admit(1, 1, line)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        self._extent[node] = (self._values - values, self._deepest - self._depth)
        self._deepest = max(deepest, self._deepest)
        if isinstance(node, yaml.MappingNode):
            keys = (key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            _refuse_repeats(keys, f"the mapping at {line}: ")
        return node

    def _admit(self, values: int, height: int, line: str) -> None:
        self._values += values
        self._deepest = max(self._deepest, self._depth + height)
        if self._values > MAX_VALUES:
            raise ValueError(f"{line}: more than {MAX_VALUES:,} values, with aliases expanded")
        if self._deepest > MAX_DEPTH:
            raise ValueError(f"{line}: nested more than {MAX_DEPTH} deep")


def _refuse_repeats(keys: Iterable[str], where: str = "") -> None:
    seen = set()
    for key in keys:
        if key in seen:
            raise ValueError(f"{where}the key {key} appears twice")
        seen.add(key)


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats(key for key, _ in pairs)
    return dict(pairs)


def parse_json(text: str) -> Any:
    """Every number comes back as text. Raises ValueError."""
    too_deep = ValueError(f"nested more than {MAX_DEPTH} deep")
    try:
        data = json.loads(
            text, object_pairs_hook=_json_object, parse_int=Unquoted, parse_float=Unquoted
        )
    except RecursionError:
        raise too_deep from None
    level, values = [data], 0
    for _ in range(MAX_DEPTH):
        values += len(level)
        containers = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for items in containers if _has_children(items) for child in items]
    if level:
        raise too_deep
    if values > MAX_VALUES:
        raise ValueError(f"more than {MAX_VALUES:,} values")
    return data


def _has_children(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str)


def parse_yaml(text: str, source: str) -> Any:
    """Every scalar comes back as text, or None."""
    try:
        # Text pasted from a web page has no-break spaces, which YAML takes for letters.
        return yaml.load(text.replace("\xa0", " "), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}: line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: {error}") from None


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(most_bytes + 1)
        if len(raw) > most_bytes:
            raise InputError(f"{path}: larger than {most_bytes:,} bytes")
        return raw.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_data(path: Path) -> Any:
    """The contents of a YAML file, or of a JSON file if it is named so."""
    text = read_text(path)
    if path.suffix.lower() != ".json":
        return parse_yaml(text, str(path))
    try:
        return parse_json(text)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def describe_faults(error: ValidationError) -> list[str]:
    """One `key: problem` line for each fault."""
    lines = []
    for fault in error.errors(include_url=False):
        key = ".".join(str(part) for part in fault["loc"])
        problem = fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            problem = "unknown key"
        lines.append(f"{key}: {problem}" if key else problem)
    return lines
