"""Choose the scenarios of an evaluation: a whole split, or a fair sample of it."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..audit.validity import require_valid
from ..config import FIRST_DOMAIN, Config
from ..env.interfaces.plain import PLAIN, can_express
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..scenarios.family import Outline
from ..scenarios.labels import LABELS
from ..scenarios.splits import BUILT_IN, TrainingStream, load_scenarios, split_name
from ..storage.evaluations import RUN, SCENARIOS, read_run
from ..storage.scenarios import SavedScenarios
from ..support.errors import InputError, suggestion
from .metrics.table import Facts

SMALLEST_TRAINING_POOL = 1000
Item = TypeVar("Item")


@dataclass(frozen=True)
class Pick:
    """Which scenarios to keep. An empty field keeps all."""

    tier: Collection[str] = ()
    family: Collection[str] = ()
    language: Collection[str] = ()
    traps_only: bool = False

    def applied(self, scenarios: Iterable[Scenario]) -> list[Scenario]:
        kept = [scenario for scenario in scenarios if scenario.trap or not self.traps_only]
        pool = kept
        for field in ("tier", "family", "language"):
            present = sorted({str(getattr(scenario, field)) for scenario in pool})
            for name in (wanted := getattr(self, field)):
                if name not in present:
                    hint = suggestion(name, present) or f"; it has {', '.join(present[:30])}"
                    raise InputError(f"--{field}: the split has no {field} {name}{hint}")
            kept = [s for s in kept if not wanted or str(getattr(s, field)) in wanted]
        return kept


@dataclass(frozen=True)
class Selection:
    split: str
    scenarios: Iterable[Scenario]
    # For run.json: how many scenarios these are a `sample_of`, or were `picked_from` by a flag,
    # and how many `plain` has `left_out`.
    omissions: dict[str, int]


def select_scenarios(source: str, limit: int | None, config: Config) -> Iterable[Scenario]:
    return select(source, limit, config).scenarios


def select(source: str, limit: int | None, config: Config, pick: Pick | None = None) -> Selection:
    """In the split's own order, so that a whole split keeps its hash."""
    if not source:
        raise InputError("--split cannot be empty")
    split, omissions, pick = split_name(source), dict[str, int](), pick or Pick()
    is_plain = config.episode.interface == PLAIN.name
    if split == "train":
        if limit is None:
            raise InputError("the train split never ends; add --limit N")
        stream = TrainingStream(config)
        positions = range(max(2 * limit, SMALLEST_TRAINING_POOL))
        if pick == Pick() and not is_plain:
            chosen = sample(map(stream.outline, positions), limit, config.eval.seed)
            drawn = (stream[position] for position in chosen)
            return Selection(split, drawn, {"sample_of": len(positions)})
        pool: Iterable[Scenario] = (stream[position] for position in positions)
    elif is_evaluation(split):
        earlier = _played_before(Path(split).expanduser(), config)
        split, pool, omissions = earlier.split, earlier.scenarios, earlier.omissions
    else:
        pool = load_scenarios(split, config)
    pool = list(pool)
    scenarios = pick.applied(pool)
    if len(scenarios) < len(pool) and not pick.traps_only:
        omissions.setdefault("picked_from", len(pool))
    if split == LABELS and is_plain:
        raise InputError("--split: plain asks for no labels; set episode.interface=json or tools")
    if split != LABELS and split_name(source) not in BUILT_IN:
        require_valid(scenarios, config)
    if is_plain:
        offered, scenarios = len(scenarios), list(filter(can_express, scenarios))
        omissions["left_out"] = omissions.get("left_out", 0) + offered - len(scenarios)
    if not scenarios:
        kind = "trap" if pick.traps_only else "scenario"
        raise InputError(f"{source}: has no {kind} that keeps to these flags and episode.services")
    if limit is not None and limit < len(scenarios):
        omissions.setdefault("sample_of", len(scenarios))
        scenarios = [scenarios[position] for position in sample(scenarios, limit, config.eval.seed)]
    return Selection(split, scenarios, omissions)


def is_evaluation(source: str) -> bool:
    folder = Path(source).expanduser()
    return source not in BUILT_IN and (folder / RUN).is_file() and (folder / SCENARIOS).is_file()


def _played_before(folder: Path, config: Config) -> Selection:
    run, domain = read_run(folder), find_domain(config.episode.domain)
    if (played_in := run["episode"].get("domain", FIRST_DOMAIN)) != domain.name:
        raise InputError(f"--split: {folder} was played in {played_in}; set episode.domain to it")
    saved = SavedScenarios(folder / SCENARIOS, domain)
    kinds = ("sample_of", "picked_from", "left_out")
    omissions: dict[str, int] = {key: run[key] for key in kinds if key in run}
    return Selection(run["split"], [saved[name] for name in saved.offsets], omissions)


def sample(scenarios: Iterable[Scenario | Outline | Facts], limit: int, seed: int) -> list[int]:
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
