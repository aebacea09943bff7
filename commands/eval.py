"""`viveka eval`: play a policy on a split, and measure it."""

from __future__ import annotations

import argparse
import asyncio
import sys
from itertools import islice
from pathlib import Path
from typing import Any

from ..config import Config
from ..env.environment import system_prompt
from ..evaluation.cost import Budget, forecast
from ..evaluation.resumable import Evaluation, began_on_first_revision, write_summary
from ..evaluation.runner import Outage
from ..evaluation.selection import Pick, is_evaluation, select
from ..policies.agent import AgentPolicy
from ..policies.choice import add_policy_arguments, chosen_policy
from ..report import write_report
from ..rewards import check_extra
from ..scenarios.splits import BUILT_IN, split_name
from ..storage.evaluations import EPISODES, ERRORS, REPORT, RUN, SCENARIOS, read_run
from ..storage.files import locked
from ..storage.runs import PROMPT, SETTINGS, TOOLS
from ..support.errors import InputError, VivekaError
from .summary import forecast_line, print_errors, print_forecast, print_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_policy_arguments(parser, agents=True)
    add_scenario_arguments(parser)
    for field, example in (("tier", "3,4"), ("family", "upi_pay_contact"), ("language", "hindi")):
        parser.add_argument(
            f"--{field}", type=_names, action="extend", help=f"play only these, as in {example}"
        )
    out = parser.add_argument(
        "--out", required=True, metavar="DIR", help="for the results; run again to resume"
    )
    parser.add_argument(
        "--repeats", type=count, metavar="K", help="tries of each scenario (eval.repeats)"
    )

    class DryRun(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, *_: Any, **__: Any) -> None:
            namespace.dry_run, out.required = True, False

    parser.add_argument(
        "--dry-run", action=DryRun, nargs=0, help="estimate the tokens and the cost; play nothing"
    )


def add_scenario_arguments(
    parser: argparse.ArgumentParser, default_split: str | None = None
) -> None:
    choices = f"{', '.join(BUILT_IN)}, your own scenario file or folder, or an evaluation's folder"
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
    if (args.agent or args.agent_command) and config.episode.interface == "json":
        config = config.changed("episode", interface="plain")  # an agent calls tools
    if not (args.split and (args.out or args.dry_run)):
        raise InputError("--split and --out cannot be empty")
    folder, split = Path(args.out or "").expanduser(), split_name(args.split)
    is_files = split not in BUILT_IN and not is_evaluation(split)
    if (
        args.out
        and is_files
        and folder.resolve().is_relative_to(Path(split).expanduser().resolve())
    ):
        raise InputError(f"--out: the results would be read as scenarios; put them outside {split}")
    if args.out and began_on_first_revision(folder):
        config = config.changed("scenarios", revision=1)
    check_extra(config.reward)
    policy, budget = chosen_policy(args, config), Budget(config.eval)
    if args.adapter:
        _warn_of_another_prompt(Path(args.adapter).expanduser().absolute().parent, config)
    pick = Pick(args.tier or (), args.family or (), args.language or ())
    chosen = select(args.split, args.limit, config, pick)
    if args.dry_run:
        scenarios = list(chosen.scenarios)
        print_forecast(forecast(scenarios, len(scenarios) * config.eval.repeats, config), config)
        return 0

    with locked(folder, lambda: _worthless_files(folder)):
        evaluation = Evaluation(
            folder, policy, chosen.split, chosen.scenarios, config, selection=chosen.omissions
        )
        del chosen  # from here on they are read from the folder, one at a time
        if evaluation.finished:
            saved = f"{evaluation.finished:,} of {evaluation.planned:,}"
            print(f"{folder} already holds {saved} episodes.", file=sys.stderr)
        try:
            if left := evaluation.planned - evaluation.finished:
                if args.base_url or isinstance(policy, AgentPolicy):
                    sample = [scenario for scenario, _ in islice(evaluation.remaining(), 50)]
                    print(forecast_line(forecast(sample, left, config), config), file=sys.stderr)
                asyncio.run(evaluation.play_remaining(policy, budget=budget))
        except Outage as outage:
            print(f"viveka eval: {outage}", file=sys.stderr)
        except (VivekaError, KeyboardInterrupt):
            if evaluation.finished:
                saved = f"{evaluation.finished:,} of {evaluation.planned:,} episodes are saved"
                print(f"{saved}; the same command resumes.", file=sys.stderr)
            raise
        errors = evaluation.settle_errors()
        summary = write_summary(folder, read_run(folder))
        print_summary(summary, folder, config, untried=summary["errors"] - errors.total())
        print_errors(summary, errors)
        write_report([folder], folder / REPORT)
    if budget.stopped:
        print(f"viveka eval: {budget.stopped}, and run this again to go on", file=sys.stderr)
        return 1
    return int(summary["errors"] > config.gate.max_error_share * summary["planned"])


def _warn_of_another_prompt(run: Path, config: Config) -> None:
    trained_with = run / PROMPT
    if (
        trained_with.exists()
        and trained_with.read_bytes() != system_prompt(config.episode).encode()
    ):
        print(
            "This adapter was trained with another system prompt, so it may play badly. "
            f"To give it its own, add --config {run / SETTINGS}",
            file=sys.stderr,
        )


def _worthless_files(folder: Path) -> tuple[str, ...]:
    log = folder / EPISODES
    return (
        ()
        if log.exists() and log.stat().st_size
        else (RUN, SCENARIOS, EPISODES, ERRORS, PROMPT, TOOLS)
    )


def _names(text: str) -> list[str]:
    if not (names := text.lower().replace(",", " ").split()):
        raise argparse.ArgumentTypeError("is empty")
    return names


def count(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError("expected a whole number from 1 to 1000000")
    return int(text)
