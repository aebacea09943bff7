"""The scenarios of an export: never one that an evaluation relies on being unseen."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..audit.validity import require_valid
from ..config import Config
from ..env.domain import Domain
from ..env.scenario import Scenario
from ..evaluation.selection import select_scenarios
from ..scenarios.splits import BUILT_IN, SPLITS, TRAIN_DRAWS, load_scenarios, split_name
from ..storage.evaluations import RUN, SCENARIOS
from ..support.errors import InputError, refuse_if_any

HELD_OUT = tuple(split for split in SPLITS if split != "train")
_WHY = "a model trained on it could no longer be measured there"


def trainable_scenarios(source: str, limit: int | None, config: Config) -> list[Scenario]:
    source = split_name(source)
    if source in BUILT_IN and source != "train":
        raise InputError(f"--split: {source} is held out, and {_WHY}; use train or your own files")
    if source != "train":
        _require_unseen("--split", Path(source), config)
        return list(select_scenarios(source, limit, config))
    for path in config.scenarios.files:
        _require_unseen("scenarios.files", path, config)
    return list(select_scenarios(source, limit or TRAIN_DRAWS, config))


def _require_unseen(setting: str, path: Path, config: Config) -> None:
    """All of the file, whatever a sample would draw from it."""
    folder = path.expanduser().parent if path.name == SCENARIOS else path.expanduser()
    if (folder / RUN).exists() and (folder / SCENARIOS).exists():
        raise InputError(
            f"{setting}: {path} holds an evaluation's scenarios, and a model trained on them "
            "could no longer be compared with it; use train or your own files"
        )
    scenarios = list(load_scenarios(path, config))
    refuse_if_any(
        [
            f"{setting}: {path}: {scenario.id} is from {split}, which is held out: {_WHY}"
            for scenario in scenarios
            if (split := _held_out_split(scenario))
        ]
    )
    require_valid(scenarios, config)


def _held_out_split(scenario: Scenario) -> str | None:
    family = scenario.domain.family_named.get(scenario.family)
    if family and family.sealed:
        return family.split
    if family and scenario.id.startswith(f"dev-{family.name}-"):  # of a dev of any size
        return "dev"
    return next(filter(None, map(_held_out_marks(scenario.domain).get, _marks(scenario))), None)


@cache
def _held_out_marks(domain: Domain) -> dict[str, str]:
    held_out = (
        (split, s) for split in HELD_OUT for s in load_scenarios(split, domain=domain.source)
    )
    return {mark: split for split, scenario in held_out for mark in _marks(scenario)}


def _marks(scenario: Scenario) -> Iterator[str]:
    """One of them is left in a copy that was renamed, and reworded or given another world."""
    yield scenario.opening
    yield json.dumps([str(scenario.now), scenario.to_data()["world"]], sort_keys=True)
