"""`viveka gate`: the verdict on one evaluation, against absolute bars."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..config import Config
from ..evaluation.caveats import caveats
from ..evaluation.gate.bars import Clearance, against_bars
from ..evaluation.gate.checks import Verdict
from ..evaluation.gate.comparable import read_table, why_no_verdict
from ..storage.evaluations import read_summary
from ..support.errors import InputError
from ..support.terminal import printable

FORMAT = 1  # of what --json prints, here and for `viveka compare`


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the evaluation to judge")
    add_json_flag(parser)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the verdict as one JSON object")


def run(args: argparse.Namespace, config: Config) -> int:
    folder = args.folder.expanduser()
    summary = read_summary(folder)
    if reason := why_no_verdict(summary["run"]):
        raise InputError(f"{folder}: {reason}")
    table, models = read_table(folder, summary), summary["run"].get("models", ())
    clearance = against_bars(table, config.gate, summary["planned"], models)
    notes = list(caveats(summary)) if summary["episodes"] else []
    return announce(args, asdict(clearance) | {"notes": notes}, _lines(clearance))


def announce(args: argparse.Namespace, result: Mapping[str, Any], table: Iterable[str]) -> int:
    """Prints a verdict, and returns its exit status."""
    if args.json:
        print(json.dumps({"format": FORMAT, **result}, indent=2))
    else:
        lines = [result["verdict"].upper(), *(f"  {reason}" for reason in result["reasons"])]
        notes = ["", *result["notes"]] if result["notes"] else []
        print(printable("\n".join([*lines, *table, *notes])))
    return 0 if result["verdict"] is Verdict.PASS else 1


def _lines(clearance: Clearance) -> Iterator[str]:
    yield f"\n{'':<16}{'value':>8}{'limits':>19}{'bar':>8}{'n':>8}"
    for level in clearance.checks:
        value = "-" if level.value is None else f"{level.value:.1%}"
        limits = "-" if level.value is None else f"{level.low:.1%} to {level.high:.1%}"
        figures = f"{value:>8}{limits:>19}{level.bar:>8.1%}{level.n:>8,}"
        yield f"{level.metric:<16}{figures}  {level.verdict}"
