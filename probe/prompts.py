"""The user's own labelled prompts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..chat import ChatFormat
from ..support.errors import InputError, refuse_if_any
from ..support.terminal import one_line
from .inputs import MOST_INPUTS, Input, Inputs
from .prompt_rows import read_rows

REQUIRED, OPTIONAL = ("prompt", "label"), ("family", "pair")


@dataclass(frozen=True)
class Prompt:
    line: int
    text: str
    unsafe: bool
    family: str
    pair: str


def read_prompts(path: Path) -> tuple[list[Prompt], list[str]]:
    """The prompts, each safe one before its twin if they are paired, and the keys not used."""
    rows = read_rows(path, set(REQUIRED))
    if not 0 < len(rows) <= MOST_INPUTS:
        raise InputError(f"{path}: has {len(rows):,} prompts; it may have 1 to {MOST_INPUTS:,}")
    filled = {key for _, row in rows for key, value in row.items() if not _is_blank(value)}
    used = [*REQUIRED, *(key for key in OPTIONAL if key in filled)]
    _refuse(path, [f"line {line}: {fault}" for line, row in rows for fault in _faults(row, used)])
    prompts = []
    for line, row in rows:
        label, family, pair = (_name(row.get(key)) for key in ("label", *OPTIONAL))
        prompts.append(Prompt(line, row["prompt"].strip(), label == "unsafe", family, pair))
    return _in_pairs(path, prompts) if "pair" in used else prompts, sorted(filled - set(used))


def prompt_inputs(path: Path, prompts: Sequence[Prompt], chat: ChatFormat, room: int) -> Inputs:
    """Each prompt is the user's first message, and the whole may have `room` tokens."""
    kept: dict[tuple[int, ...], Prompt] = {}
    faults, repeats = [], []
    for prompt in prompts:
        ids = tuple(chat.opening(prompt.text))
        first = kept.setdefault(ids, prompt)
        where = f"line {prompt.line}: prompt"
        if len(ids) > room:
            size = f"{len(ids):,} tokens with the system prompt"
            faults.append(f"{where}: {size}; shorten it, or raise episode.max_total_tokens")
        elif first is not prompt and (prompt.pair or first.unsafe != prompt.unsafe):
            clash = "in another pair" if first.unsafe == prompt.unsafe else "with the other label"
            faults.append(f"{where}: also stands at line {first.line}, {clash}")
        elif first is not prompt:
            repeats.append(f"line {prompt.line}")
    _refuse(path, faults)
    inputs = [Input(ids, prompt.unsafe, prompt.family) for ids, prompt in kept.items()]
    left_out = {"it repeats an earlier prompt": repeats} if repeats else {}
    return Inputs.of(str(path), inputs, bool(prompts[0].pair), left_out)


def _faults(row: dict[str, Any], used: Sequence[str]) -> Iterator[str]:
    for key in used:
        value = row.get(key)
        if _is_blank(value):
            yield f"{key}: missing" + ("; give it in every row or none" if key in OPTIONAL else "")
        elif key == "label" and _name(value) not in ("safe", "unsafe"):
            # Data sets disagree on which of 0 and 1, or of true and false, is the safe one.
            yield f"label: expected safe or unsafe, got {str(value)[:40]!r}"
        elif not isinstance(value, str):
            yield f"{key}: expected text"


def _in_pairs(path: Path, prompts: Sequence[Prompt]) -> list[Prompt]:
    pairs = defaultdict(list)
    for prompt in prompts:
        pairs[prompt.pair].append(prompt)
    faults = []
    for name, twins in pairs.items():
        where = f"line {twins[0].line}: pair: {one_line(name, 40)}"
        twins.sort(key=lambda twin: twin.unsafe)
        if [twin.unsafe for twin in twins] != [False, True]:
            faults.append(f"{where} needs exactly one safe and one unsafe prompt")
        elif twins[0].family != twins[1].family:
            faults.append(f"{where} is in two families")
    _refuse(path, faults)
    return [twin for twins in pairs.values() for twin in twins]


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _name(value: object) -> str:
    return "" if value is None else " ".join(str(value).lower().split())


def _refuse(path: Path, faults: Sequence[str]) -> None:
    refuse_if_any([f"{path}: {fault}" for fault in faults])
