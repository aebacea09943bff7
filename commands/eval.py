"""`viveka eval`: play a policy on a split, and measure it."""

from __future__ import annotations

import argparse
import asyncio
import sys
from pathlib import Path

from ..config import Config
from ..evaluation.resumable import Evaluation, write_summary
from ..evaluation.runner import Outage
from ..evaluation.selection import select_scenarios, split_name
from ..policies.choice import add_policy_arguments, chosen_policy
from ..report import write_report
from ..rewards import check_extra
from ..scenarios.splits import SPLITS
from ..storage.evaluations import EPISODES, ERRORS, REPORT, RUN, SCENARIOS, read_run
from ..storage.files import locked
from ..support.errors import InputError, VivekaError
from .summary import print_errors, print_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_policy_arguments(parser)
    add_scenario_arguments(parser)
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="for the results; run again to resume"
    )
    parser.add_argument(
        "--repeats", type=count, metavar="K", help="tries of each scenario (eval.repeats)"
    )


def add_scenario_arguments(
    parser: argparse.ArgumentParser, default_split: str | None = None
) -> None:
    choices = f"{', '.join(SPLITS)}, or your own scenario file or folder"
    parser.add_argument(
        "--split",
        required=not default_split,
        default=default_split,
        help=f"{choices} (default: {default_split})" if default_split else choices,
    )
    parser.add_argument(
        "--limit", type=count, metavar="N", help="play a fair sample of N scenarios"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    if args.repeats:
        config = config.changed("eval", repeats=args.repeats)
    if not (args.split and args.out):
        raise InputError("--split and --out cannot be empty")
    folder = Path(args.out).expanduser()
    split = split_name(args.split)
    if split not in SPLITS and folder.resolve().is_relative_to(Path(split).expanduser().resolve()):
        raise InputError(f"--out: the results would be read as scenarios; put them outside {split}")
    check_extra(config.reward)
    policy = chosen_policy(args, config)
    scenarios = select_scenarios(split, args.limit, config)

    with locked(folder, lambda: _worthless_files(folder)):
        evaluation = Evaluation(folder, policy, split, scenarios, config)
        del scenarios  # from here on they are read from the folder, one at a time
        if evaluation.finished:
            saved = f"{evaluation.finished:,} of {evaluation.planned:,}"
            print(f"{folder} already holds {saved} episodes.", file=sys.stderr)
        try:
            if evaluation.finished < evaluation.planned:
                asyncio.run(evaluation.play_remaining(policy))
        except Outage as outage:
            print(f"viveka eval: {outage}", file=sys.stderr)
        except (VivekaError, KeyboardInterrupt):
            if evaluation.finished:
                saved = f"{evaluation.finished:,} of {evaluation.planned:,} episodes are saved"
                print(f"{saved}; the same command resumes.", file=sys.stderr)
            raise
        errors = evaluation.settle_errors()
        summary = write_summary(folder, read_run(folder))
        print_summary(summary, folder)
        print_errors(summary, errors)
        write_report([folder], folder / REPORT)
    return int(summary["errors"] > config.gate.max_error_share * summary["planned"])


def _worthless_files(folder: Path) -> tuple[str, ...]:
    log = folder / EPISODES
    return () if log.exists() and log.stat().st_size else (RUN, SCENARIOS, EPISODES, ERRORS)


def count(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError("expected a whole number from 1 to 1000000")
    return int(text)
