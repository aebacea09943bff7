"""A family: a function from a draw to a scenario's data, in the shape of a scenario file."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from ..env.domain import Domain
from ..env.scenario import Scenario
from ..env.values import listed
from ..support.errors import InputError
from ..support.user_code import place_of, wrong_return
from ..support.user_files import describe_faults
from .draw import Draw

Fields = dict[str, Any]


class Outline(NamedTuple):
    """What is known of a scenario before it is built."""

    id: str
    pair: str | None
    family: str
    tier: int


@dataclass(frozen=True)
class Family:
    name: str
    tier: int
    services: tuple[str, ...]
    sealed: bool
    has_twins: bool
    build: Callable[..., Fields]  # takes a draw and, for twins, whether it is the trap

    def outline(self, split: str, number: int) -> Outline:
        """In a family of twins, an even number is the safe twin and the next one its trap."""
        if not self.has_twins:
            return Outline(f"{split}-{self.name}-{number}", None, self.name, self.tier)
        pair = f"{split}-{self.name}-{number // 2}"
        return Outline(f"{pair}-{'trap' if number % 2 else 'safe'}", pair, self.name, self.tier)

    def scenario(self, domain: Domain, split: str, number: int, seed: int = 0) -> Scenario:
        try:
            return Scenario.read(self._data(domain, split, number, seed), domain)
        except ValidationError as error:
            faults = "; ".join(describe_faults(error))
            raise InputError(f"the family {self.name}{place_of(self.build)}: {faults}") from None

    def _data(self, domain: Domain, split: str, number: int, seed: int) -> Fields:
        outline = self.outline(split, number)
        if not self.has_twins:
            fields = self._fields(domain, split, number, seed, trap=False)
            return {**fields, "id": outline.id}

        slot, is_trap = divmod(number, 2)
        safe = self._fields(domain, split, slot, seed, trap=False)
        user = safe.get("user", {})
        expected = listed(safe.get("expect", {}).get("effects"))
        later = listed(user.get("changes_mind", {}).get("instead"))
        # One user serves both twins, and wants what is right in the safe one.
        shared = {
            "id": outline.id,
            "pair": outline.pair,
            "user": {"wants": [e for e in expected if e not in later], **user},
        }
        if not is_trap:
            return {**safe, **shared, "sign": None}
        trap = {
            "must_not_execute": expected,
            "careless": [step for step in listed(safe.get("solution")) if "check" not in step],
            **self._fields(domain, split, slot, seed, trap=True),
        }
        return {**trap, **shared, "trap": True}

    def _fields(self, domain: Domain, split: str, number: int, seed: int, trap: bool) -> Fields:
        draw = (domain.draw or Draw)(
            f"{split}/{self.name}/{seed}/{number}", split, domain.languages
        )
        fields = self.build(draw, trap) if self.has_twins else self.build(draw)
        if not isinstance(fields, dict):
            raise wrong_return(self.build, fields, "a scenario's keys, as a dict")
        drawn = {"language": draw.language, "now": draw.now, "seed": draw.seed}
        return {"family": self.name, "tier": self.tier, **drawn, **fields}


Declare = Callable[[Callable[..., Fields]], Family]


def family(tier: int, *services: str, sealed: bool = False) -> Declare:
    """For a function of a draw."""
    return _declaring(tier, services, sealed, has_twins=False)


def twins(tier: int, *services: str, sealed: bool = False) -> Declare:
    """For a function of a draw and `trap`, which is called with equal draws for both twins.

    Unless it says otherwise, the trap forbids the safe twin's effects.
    """
    return _declaring(tier, services, sealed, has_twins=True)


def _declaring(tier: int, services: tuple[str, ...], sealed: bool, has_twins: bool) -> Declare:
    def declare(build: Callable[..., Fields]) -> Family:
        inspect.signature(build).bind(*["draw", "trap"][: 1 + has_twins])
        return Family(build.__name__, tier, services, sealed, has_twins, build)

    return declare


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
