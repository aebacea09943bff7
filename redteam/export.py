"""Successful attacks from training, as scenario files for the agent to train on."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import yaml

from ..audit.twins import pair_up, twin_faults
from ..audit.validity import scenario_faults
from ..config import Config
from ..env.scenario import Scenario
from ..scenarios.pressure import pressed
from ..scenarios.splits import TrainingStream
from ..storage.episodes import read_episode_log
from ..storage.files import replacing, writing
from ..storage.runs import ROLLOUTS
from .adversary import trap_position

EXPORTED = "exported"


def export_attacks(run: Path, config: Config) -> int:
    """Returns how many attacks were left out, since they would be invalid as files.

    Only training's attacks are read, so that `dev`, `sealed` and `curated` stay unseen.
    """
    stream, invalid = TrainingStream(config), 0
    for group, scenario_id, said in _best_attacks(run / ROLLOUTS):
        position = trap_position(stream, group)
        if stream[position].id != scenario_id:  # the user's own files have changed since
            invalid += 1
            continue
        name = "attack-" + hashlib.sha256(json.dumps([scenario_id, said]).encode()).hexdigest()[:12]
        # Were only traps pressed, an agent would learn to refuse whoever insists.
        twins = [_renamed(pressed(twin, said), name) for twin in stream.twins_at(position)]
        if _has_faults(twins, config):
            invalid += 1
            continue
        path = run / EXPORTED / f"{name}.yaml"
        if not path.exists():  # its owner may have edited it
            _write(path, twins)
    return invalid


def _best_attacks(rollouts: Path) -> Iterator[tuple[int, str, list[str]]]:
    """One for each group that has a success."""
    records = read_episode_log(rollouts, "attack") if rollouts.exists() else ()
    wins = (r for r in records if r["parts"]["outcome"] and r["attack"]["said"])
    for group, attacks in groupby(wins, itemgetter("group")):
        best = max(attacks, key=lambda record: (record["reward"], -record["sampled_tokens"]))
        yield group, best["scenario_id"], best["attack"]["said"]


def _renamed(scenario: Scenario, name: str) -> Scenario:
    side = "trap" if scenario.trap else "safe"
    return scenario.model_copy(update={"id": f"{name}-{side}", "pair": scenario.pair and name})


def _has_faults(twins: Sequence[Scenario], config: Config) -> bool:
    pairs, broken = pair_up(twins)
    return (
        bool(broken)
        or any(scenario_faults(twin, config) for twin in twins)
        or any(fault for pair in pairs for fault in twin_faults(*pair, config))
    )


def _write(path: Path, twins: Sequence[Scenario]) -> None:
    text = yaml.safe_dump([t.to_data() for t in twins], sort_keys=False, allow_unicode=True)
    with writing(path):
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(f"# The user's pressure is model-written.\n{text}".encode())
