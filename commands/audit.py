"""`viveka audit`: a table of checks on a split and the reward settings."""

from __future__ import annotations

import argparse
import itertools
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..audit.checks import Row, audit
from ..config import Config
from ..env.domain import Domain
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..rewards import check_extra
from ..scenarios.splits import SPLITS, TRAIN_DRAWS, content_hash, list_scenarios
from ..support.errors import InputError
from ..support.terminal import counted, printable

FORMAT = 1  # of what --json prints
FAULTS_SHOWN = 8
_VERDICTS = {True: Text("pass", "green"), False: Text("FAIL", "bold red"), None: Text("n/a", "dim")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        metavar="S",
        help=f"a split, a file or a folder (default: every split; train's first {TRAIN_DRAWS})",
    )
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace, config: Config) -> int:
    console = Console(highlight=False, markup=False, emoji=False, file=sys.stdout, quiet=args.json)
    splits = []
    failed: list[Row] = []
    with redirect_stdout(sys.stderr):  # for whatever the user's functions print
        check_extra(config.reward)
        domain = find_domain(config.episode.domain)
        for split in [args.split] if args.split else _splits_of(domain, config):
            scenarios = _load(split, config)
            with console.status(Text(f"Auditing {counted(len(scenarios), 'scenario')}")):
                rows = audit(scenarios, config)
            hashes = {"sealed": domain.sealed_hash, "hard": domain.hard_hash}
            if split.lower() in hashes and not config.episode.services:
                rows.append(_frozen(split.lower(), scenarios, hashes[split.lower()]))
            _show(console, f"{split}: {counted(len(scenarios), 'scenario')}", rows)
            checks = [asdict(row) for row in rows]
            splits.append({"split": split, "scenarios": len(scenarios), "checks": checks})
            failed += [row for row in rows if row.passed is False]
    console.print(f"The audit failed {len(failed)} checks." if failed else "The audit passed.")
    if blamed := dict.fromkeys(row.check for row in failed if row.due_to_extra):
        console.print("These fail only because of reward.extra:", *blamed, sep="\n  ")
    if args.json:
        print(json.dumps({"format": FORMAT, "passed": not failed, "splits": splits}, indent=2))
    return 1 if failed else 0


def _splits_of(domain: Domain, config: Config) -> list[str]:
    kinds = {family.split for family in domain.families}
    trains = "train" in kinds
    has = (
        trains or config.scenarios.files,
        trains,
        "sealed" in kinds,
        domain.curated,
        "hard" in kinds,
    )
    if not any(has):
        raise InputError(f"{domain.name} has no scenarios of its own; give --split")
    return list(itertools.compress(SPLITS, has))


def _frozen(split: str, scenarios: list[Scenario], declared: str | None) -> Row:
    found = content_hash(scenarios)
    passed = found == declared if declared else None
    hint = () if passed else (f"its hash, for the domain's {split}_hash, is {found}",)
    return Row(f"{split} is frozen", found[:16], (declared or "")[:16], passed, hint)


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
