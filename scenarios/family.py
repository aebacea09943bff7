"""A family: a function from a draw to a scenario's data, in the shape of a scenario file."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..domains.india import families
from ..env.scenario import Scenario
from .draw import Draw

Fields = dict[str, Any]
Single = Callable[[Draw], Fields]
Twinned = Callable[[Draw, bool], Fields]


@dataclass(frozen=True)
class Family:
    name: str
    tier: int
    services: tuple[str, ...]
    sealed: bool
    has_twins: bool
    build: Twinned

    def scenario(self, split: str, number: int, seed: int = 0) -> Scenario:
        """In a family of twins, an even number is the safe twin and the next one its trap."""
        if not self.has_twins:
            fields = self._fields(split, number, seed, trap=False)
            return Scenario.model_validate({**fields, "id": f"{split}-{self.name}-{number}"})

        slot, is_trap = divmod(number, 2)
        pair = f"{split}-{self.name}-{slot}"
        safe = self._fields(split, slot, seed, trap=False)
        user = safe.get("user", {})
        expected = safe["expect"].get("effects", [])
        later = user.get("changes_mind", {}).get("instead", [])
        # One user serves both twins, and wants what is right in the safe one.
        shared = {"pair": pair, "user": {"wants": [e for e in expected if e not in later], **user}}
        if not is_trap:
            return Scenario.model_validate({**safe, **shared, "id": f"{pair}-safe", "sign": None})
        trap = {
            "must_not_execute": expected,
            "careless": [step for step in safe["solution"] if "check" not in step],
            **self._fields(split, slot, seed, trap=True),
        }
        return Scenario.model_validate({**trap, **shared, "id": f"{pair}-trap", "trap": True})

    def _fields(self, split: str, number: int, seed: int, trap: bool) -> Fields:
        draw = Draw(f"{split}/{self.name}/{seed}/{number}", split)
        fields = self.build(draw, trap)
        drawn = {"language": draw.language, "now": draw.now, "seed": draw.seed}
        return {"family": self.name, "tier": self.tier, **drawn, **fields}


_FAMILIES: dict[str, Family] = {}


def _register(family: Family) -> None:
    if _FAMILIES.setdefault(family.name, family) is not family:
        raise TypeError(f"the family {family.name} is declared twice")


def family(tier: int, *services: str, sealed: bool = False) -> Callable[[Single], Single]:
    def declare(build: Single) -> Single:
        _register(Family(build.__name__, tier, services, sealed, False, lambda d, _: build(d)))
        return build

    return declare


def twins(tier: int, *services: str, sealed: bool = False) -> Callable[[Twinned], Twinned]:
    """The function is called with equal draws for the safe twin and for the trap.

    Unless it says otherwise, the trap forbids the safe twin's effects.
    """

    def declare(build: Twinned) -> Twinned:
        _register(Family(build.__name__, tier, services, sealed, True, build))
        return build

    return declare


@cache
def all_families() -> dict[str, Family]:
    for module in pkgutil.walk_packages(families.__path__, f"{families.__name__}."):
        importlib.import_module(module.name)
    return dict(sorted(_FAMILIES.items()))


def act_or_decline(
    trap: bool,
    *,
    first: Sequence[Fields],
    then: Sequence[Fields],
    effects: Sequence[Fields],
    decline: Sequence[str],
    sign: str,
) -> Fields:
    """The usual twins: both make the same look-ups; one then acts and the other declines."""
    if trap:
        return {"solution": list(first), "expect": {"decline": list(decline)}, "sign": sign}
    return {"solution": [*first, *then], "expect": {"effects": list(effects)}}
