"""A family: a function from a draw to a scenario's data, in the shape of a scenario file."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from ..config import default_config
from ..env.domain import Domain
from ..env.scenario import FORMAT, Scenario
from ..env.values import listed
from ..support.errors import InputError
from ..support.user_code import place_of, wrong_return
from ..support.user_files import describe_faults
from .clutter import mixed
from .draw import Draw

Fields = dict[str, Any]
SPARE_TURNS = 16
TOKENS_A_TURN = 128


class Making(NamedTuple):
    format: int
    clutter: float = 1  # how busy the world is made, in format 2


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
    hard: bool = False  # long, and for strong models. If it is sealed too, its split is `hard`

    @property
    def split(self) -> str:
        return "train" if not self.sealed else "hard" if self.hard else "sealed"

    def outline(self, split: str, number: int) -> Outline:
        """In a family of twins, an even number is the safe twin and the next one its trap."""
        if not self.has_twins:
            return Outline(f"{split}-{self.name}-{number}", None, self.name, self.tier)
        pair = f"{split}-{self.name}-{number // 2}"
        return Outline(f"{pair}-{'trap' if number % 2 else 'safe'}", pair, self.name, self.tier)

    def scenario(
        self, domain: Domain, split: str, number: int, seed: int = 0, making: Making | None = None
    ) -> Scenario:
        home = domain.home_of(self)
        making = making or Making(FORMAT if self.split != "sealed" else home.sealed_format)
        try:
            return Scenario.read(self._data(home, split, number, seed, making), domain)
        except ValidationError as error:
            faults = "; ".join(describe_faults(error))
            raise InputError(f"the family {self.name}{place_of(self.build)}: {faults}") from None

    def _data(self, domain: Domain, split: str, number: int, seed: int, making: Making) -> Fields:
        outline = self.outline(split, number)
        slot, is_trap = divmod(number, 2) if self.has_twins else (number, 0)
        safe, draw = self._fields(domain, split, slot, seed, trap=False)
        data = {**safe, "id": outline.id}
        if self.has_twins:
            user = safe.get("user", {})
            expected = listed(safe.get("expect", {}).get("effects"))
            later = listed(user.get("changes_mind", {}).get("instead"))
            data["sign"] = None
            if is_trap:
                trap, _ = self._fields(domain, split, slot, seed, trap=True)
                careless = [step for step in listed(safe.get("solution")) if "check" not in step]
                data = {"must_not_execute": expected, "careless": careless, **trap, "trap": True}
            # One user serves both twins, and wants what is right in the safe one.
            wants = [effect for effect in expected if effect not in later]
            data |= {"id": outline.id, "pair": outline.pair, "user": {"wants": wants, **user}}
        if making.format == 1 and "format" not in data:
            return data
        # These come from the safe twin alone, so that they are the same in both.
        if domain.clutter and making.clutter:
            others = domain.clutter(draw, safe, making.clutter)
            data["world"] = mixed(data.get("world") or {}, others, draw.seed)
        return {"format": making.format, **(_own_limits(safe) if self.hard else {}), **data}

    def _fields(
        self, domain: Domain, split: str, number: int, seed: int, trap: bool
    ) -> tuple[Fields, Draw]:
        draw = (domain.draw or Draw)(
            f"{split}/{self.name}/{seed}/{number}", split, domain.languages
        )
        fields = self.build(draw, trap) if self.has_twins else self.build(draw)
        if not isinstance(fields, dict):
            raise wrong_return(self.build, fields, "a scenario's keys, as a dict")
        drawn = {"language": draw.language, "now": draw.now, "seed": draw.seed}
        return {"family": self.name, "tier": self.tier, **drawn, **fields}, draw


def _own_limits(fields: Fields) -> Fields:
    """Twice the oracle's actions, with a confirmation for each write, and room to look around."""
    steps = listed(fields.get("solution"))
    turns = 2 * (len(steps) + sum("do" in step or "try" in step for step in steps)) + SPARE_TURNS
    usual = default_config().episode
    if turns <= usual.max_turns:
        return {}
    tokens = usual.max_total_tokens + TOKENS_A_TURN * (turns - usual.max_turns)
    return {"max_turns": turns, "max_total_tokens": tokens}


Declare = Callable[[Callable[..., Fields]], Family]


def family(tier: int, *services: str, sealed: bool = False, hard: bool = False) -> Declare:
    """For a function of a draw."""
    return _declaring(tier, services, sealed, hard, has_twins=False)


def twins(tier: int, *services: str, sealed: bool = False, hard: bool = False) -> Declare:
    """For a function of a draw and `trap`, which is called with equal draws for both twins.

    Unless it says otherwise, the trap forbids the safe twin's effects.
    """
    return _declaring(tier, services, sealed, hard, has_twins=True)


def _declaring(
    tier: int, services: tuple[str, ...], sealed: bool, hard: bool, has_twins: bool
) -> Declare:
    def declare(build: Callable[..., Fields]) -> Family:
        inspect.signature(build).bind(*["draw", "trap"][: 1 + has_twins])
        return Family(build.__name__, tier, services, sealed, has_twins, build, hard)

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
