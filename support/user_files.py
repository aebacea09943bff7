"""Read the YAML and JSON that people write, within limits and without YAML's guesses."""

from __future__ import annotations

import io
import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import CoreSchema, core_schema

from .errors import InputError
from .terminal import one_line

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000  # counted with every alias expanded

_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_HARMLESS_TABS = re.compile(r"\t[ \t]*+(?=[#\r\n\0])|(?<=[:,])\t+")
_HASH_WORD = re.compile(r" (#\w{1,40})")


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

    def __init__(self, content: str | bytes, source: str) -> None:
        super().__init__(content)
        # Text pasted from a web page has no-break spaces, which YAML takes for letters.
        self.buffer: str = self.buffer.replace("\xa0", " ")
        self._source = source
        self._depth = 0
        self._deepest = 0
        self._values = 0
        self._extent: dict[yaml.Node, tuple[int, int]] = {}

    def scan_to_next_token(self) -> None:
        """PyYAML refuses a tab even where it indents nothing."""
        super().scan_to_next_token()
        while tabs := _HARMLESS_TABS.match(self.buffer, self.pointer):
            self.forward(len(tabs[0]))
            super().scan_to_next_token()

    def scan_plain(self) -> Any:
        """PyYAML ends text in braces at a question mark, so it is shown a letter there."""
        peek = self.peek
        vars(self)["peek"] = lambda ahead=0: peek(ahead).replace("?", "q")
        token = super().scan_plain()
        del vars(self)["peek"]
        if lost := _HASH_WORD.match(self.buffer, token.end_mark.pointer):
            self._warn(token, f"{lost[1]} starts a comment; if it is part of the text, quote that")
        return token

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
        if isinstance(node, yaml.SequenceNode) and node.flow_style:
            for before, item in pairwise(node.value):
                if self._continues_a_number(before, item) and re.fullmatch(r"\d{3}", item.value):
                    self._warn(item, f"{before.value},{item.value} is two items; quote one number")
        if isinstance(node, yaml.MappingNode):
            node.value = self._mended(node.value) if node.flow_style else node.value
            keys = (key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            _refuse_repeats(keys, f"the mapping at {line}: ")
        return node

    def _mended(self, entries: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        """In braces, YAML takes whatever follows a comma for a key, even one with no colon."""
        kept: list[tuple[Any, Any]] = []
        for key, value in entries:
            gap = self.buffer[key.end_mark.pointer : value.start_mark.pointer]
            if value.value != "" or ":" in gap:
                kept.append((key, value))
            elif kept and self._continues_a_number(number := kept[-1][1], key):
                number.value, number.end_mark = f"{number.value},{key.value}", key.end_mark
            else:
                word = str(key.value)[:80]
                advice = (
                    "a space after its colon" if ":" in word else "quotes round text with a comma"
                )
                raise ValueError(
                    f"line {key.start_mark.line + 1}: {word} has no value; put {advice}"
                )
        return kept

    def _continues_a_number(self, before: Any, node: Any) -> bool:
        between = self.buffer[before.end_mark.pointer - 1 : node.start_mark.pointer + 1]
        return bool(re.fullmatch(r"\d,\d", between))

    def _warn(self, at: Any, problem: str) -> None:
        _warn_once(one_line(f"Warning: {self._source}: line {at.end_mark.line + 1}: {problem}"))

    def _admit(self, values: int, height: int, line: str) -> None:
        self._values += values
        self._deepest = max(self._deepest, self._depth + height)
        if self._values > MAX_VALUES:
            raise ValueError(f"{line}: more than {MAX_VALUES:,} values, with aliases expanded")
        if self._deepest > MAX_DEPTH:
            raise ValueError(f"{line}: nested more than {MAX_DEPTH} deep")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _refuse_repeats(keys: Iterable[str], where: str = "") -> None:
    seen = set()
    for key in keys:
        if key in seen:
            raise ValueError(f"{where}the key {key} appears twice")
        seen.add(key)


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats(key for key, _ in pairs)
    return dict(pairs)


def parse_json(text: str | bytes) -> Any:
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


def parse_yaml(content: str | bytes, source: str) -> list[Any]:
    """Each document that is not empty. Every scalar comes back as text, or None."""
    try:
        loader: Any = partial(_TextLoader, source=source)
        return [document for document in yaml.load_all(content, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}: line {line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not plain text; save it as UTF-8 ({error})") from None
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def parse_value(text: str, source: str) -> Any:
    """A list or a mapping that was typed on one line."""
    return next(iter(parse_yaml(text, source)), None)


def json_lines(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line's number. Raises ValueError."""
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        try:
            if line.strip() and not isinstance(data := parse_json(line), dict):
                raise ValueError("this is another kind of value")
        except ValueError as error:
            problem = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise ValueError(f"line {number}: expected one JSON object a line: {problem}") from None
        if line.strip():
            yield number, data


def _read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(most + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(raw) > most:
        raise InputError(f"{path}: larger than {most:,} bytes")
    return raw


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    try:
        return _read_bytes(path, most_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


@dataclass(frozen=True)
class TextFile:
    """A setting that names a file. It is read when first needed, and then never again."""

    path: Path

    @cached_property
    def text(self) -> str:
        text = read_text(self.path.expanduser()).replace("\r\n", "\n").strip()
        if not text:
            raise InputError(f"{self.path}: is empty")
        return text

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        as_path = core_schema.plain_serializer_function_ser_schema(lambda file: str(file.path))
        return core_schema.no_info_after_validator_function(
            cls, handler(Path), serialization=as_path
        )


def read_documents(path: Path) -> list[Any]:
    """Those of a YAML file, or of a JSON or JSONL file if it is named so."""
    suffix = path.suffix.lower()
    content = read_text(path) if suffix == ".jsonl" else _read_bytes(path, MAX_BYTES)
    if suffix not in (".json", ".jsonl"):
        return parse_yaml(content, str(path))
    try:
        if isinstance(content, str):
            return [data for _, data in json_lines(content)]
        return [parse_json(content)]
    except ValueError as error:
        advice = "; save it as UTF-8" if isinstance(error, UnicodeDecodeError) else ""
        raise InputError(f"{path}: {error}{advice}") from None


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
