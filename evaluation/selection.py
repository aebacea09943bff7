"""Choose the scenarios of an evaluation: a whole split, or a fair sample of it."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..audit.validity import require_valid
from ..config import Config
from ..env.scenario import Scenario
from ..scenarios.family import Outline
from ..scenarios.splits import SPLITS, TrainingStream, load_scenarios
from ..support.errors import InputError

SMALLEST_TRAINING_POOL = 1000
Item = TypeVar("Item")


def split_name(typed: str) -> str:
    """A split's name in its own case, or a path as it was typed."""
    return typed.lower() if typed.lower() in SPLITS else typed


def select_scenarios(
    source: str, limit: int | None, config: Config, traps_only: bool = False
) -> Iterable[Scenario]:
    """In the split's own order, so that a whole split keeps its hash."""
    if not source:
        raise InputError("--split cannot be empty")
    if source.lower() == "train":
        if limit is None:
            raise InputError("the train split never ends; add --limit N")
        stream = TrainingStream(config)
        positions = range(max(2 * limit, SMALLEST_TRAINING_POOL))
        if not traps_only:
            chosen = sample(map(stream.outline, positions), limit, config.eval.seed)
            return (stream[position] for position in chosen)
        pool: Iterable[Scenario] = (stream[position] for position in positions)
    else:
        pool = load_scenarios(source, config)
    scenarios = [scenario for scenario in pool if scenario.trap or not traps_only]
    if not scenarios:
        kind = "trap" if traps_only else "scenario"
        raise InputError(f"{source}: has no {kind} that keeps to episode.services")
    if source.lower() not in SPLITS:
        require_valid(scenarios, config)
    if limit is None:
        return scenarios
    return [scenarios[position] for position in sample(scenarios, limit, config.eval.seed)]


def sample(scenarios: Iterable[Scenario | Outline], limit: int, seed: int) -> list[int]:
    """The positions of up to `limit` scenarios, or of one pair if not even that fits.

    Twins stay together. Every tier is drawn on first, and then each tier and family in proportion.
    """
    tiers: dict[int, dict[str, list[list[int]]]] = {}
    units: dict[str, list[int]] = {}
    seen = set()
    for position, scenario in enumerate(scenarios):
        if scenario.id in seen:  # training draws the user's own files again and again
            continue
        seen.add(scenario.id)
        unit = units.setdefault(scenario.pair, []) if scenario.pair else []
        if not unit:
            tiers.setdefault(scenario.tier, {}).setdefault(scenario.family, []).append(unit)
        unit.append(position)

    chance = random.Random(seed)
    by_tier = [
        _interleave([chance.sample(family, len(family)) for family in families.values()], chance)
        for families in tiers.values()
    ]
    order = _interleave(by_tier, chance)
    chosen: list[int] = []
    for unit in order:
        if len(chosen) + len(unit) <= limit:
            chosen += unit
    return sorted(chosen or order[0])


def _interleave(groups: Sequence[Sequence[Item]], chance: random.Random) -> list[Item]:
    """One list whose every beginning holds about the same share of each group."""
    shuffled = chance.sample(groups, len(groups))
    ranked = [(rank / len(group), item) for group in shuffled for rank, item in enumerate(group)]
    return [item for _, item in sorted(ranked, key=lambda entry: entry[0])]
