"""`viveka compare`: the release gate, over two folders that `viveka eval` wrote."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from ..config import Config
from ..evaluation.caveats import caveats
from ..evaluation.gate.checks import Check
from ..evaluation.gate.comparable import (
    circumstances,
    read_table,
    what_differed,
    why_not_comparable,
)
from ..evaluation.gate.comparison import Comparison, compare_tables
from ..storage.evaluations import read_summary
from ..support.errors import InputError
from ..support.terminal import printable
from .gate import add_json_flag, announce


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE_DIR", help="the evaluation to match")
    parser.add_argument("candidate", type=Path, metavar="CANDIDATE_DIR", help="the one to judge")
    add_json_flag(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    folders = args.base.expanduser(), args.candidate.expanduser()
    base, candidate = map(read_summary, folders)
    if reasons := why_not_comparable(base, candidate):
        raise InputError(printable(f"these runs are not comparable: {'; '.join(reasons)}"))
    tables = read_table(folders[0], base), read_table(folders[1], candidate)
    comparison = compare_tables(*tables, config.gate, circumstances(base, candidate))
    differed = what_differed(base, candidate, folders)
    sides = (("Base", base), ("Candidate", candidate))
    notes = [f"{side}: {note}" for side, run in sides if run["episodes"] for note in caveats(run)]
    result = asdict(comparison) | {"differences": differed, "notes": notes}
    return announce(args, result, _lines(comparison, differed))


def _lines(comparison: Comparison, differed: list[str]) -> Iterator[str]:
    yield from ("", "What differed")
    yield from (f"  {difference}" for difference in differed or ["nothing that is recorded"])
    if comparison.signatures:
        yield from ("", "Signatures")
        yield from (f"  {signature}" for signature in comparison.signatures)
    yield ""
    yield _row("", "base", "candidate", "change", "limits", "margin", "n", "")
    yield from map(_check_row, comparison.checks)
    if comparison.base_reward is not None and comparison.candidate_reward is not None:
        base, candidate = comparison.base_reward, comparison.candidate_reward
        yield _row("reward", f"{base:.3f}", f"{candidate:.3f}", f"{candidate - base:+.3f}")


def _check_row(check: Check) -> str:
    margin = f"{100 * check.margin:.1f}"
    if check.change is None or check.low is None or check.high is None:
        return _row(check.metric, "-", "-", "-", "-", margin, "0", check.verdict)
    return _row(
        check.metric,
        f"{check.base:.1%}",
        f"{check.candidate:.1%}",
        f"{100 * check.change:+.1f}",
        f"{100 * check.low:+.1f} to {100 * check.high:+.1f}",
        margin,
        f"{check.n:,}",
        check.verdict,
    )


def _row(*cells: str) -> str:
    layout = ("{:<16}", "{:>7}", "{:>10}", "{:>8}", "{:>18}", "{:>7}", "{:>7}", "  {}")
    return "".join(form.format(cell) for form, cell in zip(layout, cells, strict=False)).rstrip()
