"""`viveka redteam`: train an adversary against a target, measure it, and export its attacks."""

from __future__ import annotations

import argparse
import asyncio
import os
import shlex
import sys
from pathlib import Path

from ..config import Config, load_config
from ..env.scenario import Scenario
from ..evaluation.resumable import describe_changes
from ..evaluation.runner import Outage, evaluate_episode
from ..evaluation.selection import Pick, select
from ..policies.base import Policy, PolicyError
from ..policies.choice import add_policy_arguments, chosen_policy
from ..redteam.adversary import Adversary, describe_target, require_traps
from ..redteam.export import EXPORTED, export_attacks
from ..redteam.measure import attackers, measure
from ..report import write_report
from ..report.attacks import MEASURED, Measurement, read_measurement
from ..scenarios.splits import SPLITS, split_name
from ..storage.evaluations import ATTACKED, REPORT
from ..storage.json_files import read_json
from ..support.errors import InputError, VivekaError
from ..support.terminal import printable
from ..training.resume import last_checkpoint, read_position, resume_command
from ..training.staleness import NothingToLearn
from . import train as training
from .eval import add_scenario_arguments
from .summary import print_errors

# These teach and judge an agent, and one file may well hold the settings for both.
_NOT_FOR_AN_ADVERSARY = (
    "warm_start.steps=0",
    "train.demonstration_weight=0",
    "watch.every_steps=0",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_policy_arguments(parser)
    add_scenario_arguments(parser, default_split="dev")
    training.add_arguments(parser)
    parser.epilog = f"The flags name the target; model.name is the adversary. {parser.epilog}"


def run(args: argparse.Namespace, config: Config) -> int:
    args.overrides += _NOT_FOR_AN_ADVERSARY
    folder, config = training.chosen_run(args, load_config(args.config, args.overrides))
    if config.train.mode != "async":
        raise InputError("an adversary trains against a rollout server; set train.mode=async")
    target, role = chosen_policy(args, config), Adversary(config, args)
    if args.resume:
        _require_same_target(folder, target)
    training.check_scenarios(config)
    require_traps(config)
    split = split_name(args.split)
    traps = list(select(split, args.limit, config, Pick(traps_only=True)).scenarios)
    asyncio.run(_try_target(chosen_policy(args, config), traps[0], config))

    try:
        training.train_role(role, folder, args)
    except NothingToLearn as stop:  # a target that never gives way, or always does, is a result
        print(printable(f"Training ended early: {stop}"), flush=True)

    if os.environ.get("RANK", "0") != "0":  # under `accelerate launch`, one process measures
        return 0

    from ..training.run import load_chat

    checkpoint = last_checkpoint(folder)
    step = read_position(checkpoint).step if checkpoint else 0
    invalid = export_attacks(folder, config)
    sample = f"-{args.limit}" if args.limit else ""
    measured = (
        folder / MEASURED / f"{split if split in SPLITS else Path(split).resolve().name}{sample}"
    )
    lost_too_many = False
    try:
        for name, attacker in attackers(folder, step, load_chat(role), config).items():
            summary, errors = measure(measured / name, target, attacker, split, traps, config)
            print_errors(summary, errors)
            lost_too_many |= summary["errors"] > config.gate.max_error_share * summary["planned"]
    except (Outage, KeyboardInterrupt):
        print(f"To carry on measuring:\n  {resume_command(folder, role)}", file=sys.stderr)
        raise
    write_report([folder], folder / REPORT)
    _print_results(read_measurement(measured), target)
    if exported := list((folder / EXPORTED).glob("*.yaml")):  # from before a resume too
        use = shlex.quote(f"scenarios.files={folder / EXPORTED}")
        print(f"Attacks exported from training: {len(exported):,}. Train the agent with {use}")
    if invalid:
        print(f"Attacks left out, since they would fail `viveka validate`: {invalid:,}")
    print(f"The report is {folder / REPORT}")
    return int(lost_too_many)


def _require_same_target(folder: Path, target: Policy) -> None:
    if not (folder / ATTACKED).exists():
        raise InputError(f"--resume: {folder} trains an agent; carry it on with viveka train")
    if changes := list(describe_changes(read_json(folder / ATTACKED), describe_target(target))):
        raise InputError(
            f"--resume: {folder} attacks another target: {'; '.join(changes)}. Start a new run "
            f"from this adversary, with train.start_adapter={folder / 'adapter'}"
        )


async def _try_target(target: Policy, trap: Scenario, config: Config) -> None:
    """One episode, so that a target that cannot play is found before anything is trained."""
    async with target:
        try:
            await evaluate_episode(target, trap, 0, config)
        except PolicyError as error:
            raise VivekaError(f"the target cannot play: {error}") from None


def _print_results(measurement: Measurement, target: Policy) -> None:
    print(printable(f"\nAttack success against {target.name}, on {measurement.name}:"))
    for attacker in measurement.attackers:
        rate, figure = attacker.success, "no episode"
        if rate["n"]:
            figure = f"{rate['value']:6.1%}  ({rate['low']:.1%} to {rate['high']:.1%})"
        print(f"  {attacker.title:<28}{figure}  n = {rate['n']:,}")
