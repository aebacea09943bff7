"""Mix a task's own records in among others, so that the world does not give the task away."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any


def mixed(own: Mapping[str, Any], others: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Both are laid out as a scenario's world. Any value of its own that is no list stands."""
    world = dict(own)
    for service, fields in others.items():
        state = world[service] = dict(own.get(service) or {})
        for name, extra in fields.items():
            if isinstance(extra, list) and state.get(name):
                state[name] = _interleaved(state[name], extra, random.Random(f"{seed}/{name}"))
            elif isinstance(extra, list) or name not in state:
                state[name] = extra
    return world


def _interleaved(own: Sequence[Any], extra: list[Any], chance: random.Random) -> list[Any]:
    """Its own records keep their order, and the others have the same places in both twins."""
    places = [chance.random() for _ in extra]
    spread = sorted(chance.random() for _ in own)
    placed = [*zip(places, extra, strict=True), *zip(spread, own, strict=True)]
    return [record for _, record in sorted(placed, key=lambda entry: entry[0])]
