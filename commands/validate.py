"""`viveka validate`: every fault in a user's scenario files, by file and key."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..audit.twins import pair_up, twin_faults
from ..audit.validity import in_json, scenario_faults
from ..config import Config
from ..env.plugins import find_domain
from ..scenarios.files import read_scenarios
from ..support.errors import InputError
from ..support.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a YAML or JSON file, or a folder")


def run(args: argparse.Namespace, config: Config) -> int:
    """Status 2 if a file cannot be read as scenarios, and 1 if a scenario is not a fair task."""
    config = in_json(config)
    scenarios, unreadable = read_scenarios(args.path, find_domain(config.episode.domain))
    faults: list[str] = []
    sound = {}
    for place, scenario in scenarios.items():
        try:
            found = scenario_faults(scenario, config)
        except InputError as error:
            found = [str(error)]
        faults += [f"{place}: {fault}" for fault in found]
        if not found:
            sound[scenario.id] = place

    pairs, broken = pair_up(scenarios.values())
    if args.path.is_dir() and not unreadable:  # otherwise the other twin may just be out of sight
        faults += [f"{sound[name]}: {fault}" for name, fault in broken.items() if name in sound]
    for safe, trap in pairs:
        if safe.id in sound and trap.id in sound:
            faults += [f"{sound[trap.id]}: {fault}" for fault in twin_faults(safe, trap, config)]

    for fault in (*unreadable, *faults):
        print(printable(fault))
    if unreadable or faults:
        print(f"Faults: {len(unreadable) + len(faults)}.")
        return 2 if unreadable else 1
    print(f"Valid scenarios: {len(scenarios)}.")
    return 0
