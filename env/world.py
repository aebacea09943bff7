"""The state of every service in one episode, with the scenario's clock and seed."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Mapping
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
        pickled: Mapping[type[Record], bytes] | None = None,
    ) -> None:
        self.now = now
        self._seed = seed
        self._states = states
        self._stored = pickled or {}  # states that have not been needed yet
        self._ids_issued = 0

    def __getitem__(self, kind: type[State]) -> State:
        """A service's state. One that the scenario does not mention is empty."""
        if kind not in self._states:
            self._states[kind] = (
                pickle.loads(self._stored[kind]) if kind in self._stored else kind()
            )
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
        # Many times quicker than copy.deepcopy. A service that is never called is never copied.
        self._pickled = {type(state): pickle.dumps(state) for state in states}

    def fresh(self) -> World:
        return World(self._now, self._seed, {}, self._pickled)
