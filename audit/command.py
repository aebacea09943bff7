"""`viveka audit`: a table of checks on a split and the reward settings."""

from __future__ import annotations

import argparse

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..config import Config
from ..env.scenario import Scenario
from ..errors import InputError
from ..scenarios.splits import SEALED_HASH, SPLITS, TRAIN_DRAWS, content_hash, list_scenarios
from ..terminal import printable
from .checks import Row, audit

FAULTS_SHOWN = 8
_VERDICTS = {True: Text("pass", "green"), False: Text("FAIL", "bold red"), None: Text("n/a", "dim")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        metavar="S",
        help=f"a split, a file or a folder (default: all four; train's first {TRAIN_DRAWS})",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    console = Console(highlight=False, markup=False, emoji=False)
    failures = 0
    for split in [args.split] if args.split else SPLITS:
        scenarios = _load(split, config)
        with console.status(Text(f"Auditing {len(scenarios)} scenarios")):
            rows = list(audit(scenarios, config))
        if split.lower() == "sealed" and not config.episode.services:
            found = content_hash(scenarios)
            rows.append(Row("sealed is frozen", found[:16], SEALED_HASH[:16], found == SEALED_HASH))
        _show(console, f"{split}: {len(scenarios)} scenarios", rows)
        failures += sum(row.passed is False for row in rows)
    console.print(f"The audit failed {failures} checks." if failures else "The audit passed.")
    return 1 if failures else 0


def _load(split: str, config: Config) -> list[Scenario]:
    loaded = list_scenarios(split, config)
    if not loaded:
        raise InputError(f"{split} has no scenario for the services in episode.services")
    return loaded


def _show(console: Console, title: str, rows: list[Row]) -> None:
    caption = "Three figures: mean reward with no trap / overall / discernment"
    columns = ("Check", "Measured", "Required", "")
    table = Table(*columns, title=printable(title), caption=caption, box=None, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(row.check, printable(row.measured), row.required, _VERDICTS[row.passed])
    console.print(table)
    for row in rows:
        for fault in row.faults[:FAULTS_SHOWN]:
            console.print(printable(f"{row.check}: {fault}"), soft_wrap=True)
        if len(row.faults) > FAULTS_SHOWN:
            console.print(f"{row.check}: and {len(row.faults) - FAULTS_SHOWN} more")
