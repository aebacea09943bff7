"""The state of every service in one episode, with the scenario's clock and seed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TypeVar, cast

from .values import Record

State = TypeVar("State", bound=Record)


class World:
    def __init__(
        self,
        now: datetime,
        seed: int,
        states: dict[type[Record], Record],
        copiers: Mapping[type[Record], Callable[[], Record]] | None = None,
    ) -> None:
        self.now = now
        self._seed = seed
        self._states = states
        self._copiers = copiers or {}  # a service that is never called is never copied
        self._ids_issued = 0

    def __getitem__(self, kind: type[State]) -> State:
        """A service's state. One that the scenario does not mention is empty."""
        if kind not in self._states:
            self._states[kind] = self._copiers.get(kind, kind)()
        return cast(State, self._states[kind])

    def new_digits(self, count: int) -> str:
        """Digits for a new reference number, fixed by the seed and by how many came before."""
        self._ids_issued += 1
        digest = hashlib.blake2b(f"{self._seed}/{self._ids_issued}".encode(), digest_size=16)
        return str(int.from_bytes(digest.digest()) % 10**count).zfill(count)


class WorldTemplate:
    """Makes independent copies of a scenario's starting world."""

    def __init__(self, now: datetime, seed: int, states: list[Record]) -> None:
        self._now = now
        self._seed = seed
        self._copiers = {type(state): state.copier() for state in states}

    def fresh(self) -> World:
        return World(self._now, self._seed, {}, self._copiers)
