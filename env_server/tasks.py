"""The splits in a secret order, because a scenario's id and position give its answer away."""

from __future__ import annotations

import hmac
from functools import lru_cache

from ..config import FIRST_DOMAIN, Config
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..scenarios.splits import SPLITS, TrainingStream, load_scenarios
from ..support.errors import InputError
from .wire import Task

TRAIN_TASKS = 1_000_000_000
MAX_TASKS_LISTED = 10_000


class Tasks:
    """The order follows from `key`, so that knowing this code does not reveal it."""

    def __init__(self, config: Config, key: bytes) -> None:
        self._key = key
        self._stream = TrainingStream(config)
        self._drawn = lru_cache(config.env_server.max_sessions)(self._draw)
        self._lists = {
            split: sorted(load_scenarios(split, config), key=lambda s: self._scramble(s.id))
            for split in SPLITS
            if split != "train"
        }
        config = config.changed("scenarios", seed=self._stream.seed)
        self.orders = {split: self._order(split, config) for split in SPLITS}

    def _order(self, split: str, config: Config) -> str:
        """Names the settings that decide what a split holds, and so what an index means."""
        is_revised = split in ("train", "dev") and config.scenarios.revision > 1
        newer = set() if is_revised else {"revision", "hard_families", "clutter"}
        drawn = config.scenarios.model_dump_json(exclude=newer)
        contents = f"order {config.episode.services} {drawn}"
        if (domain := find_domain(config.episode.domain).name) != FIRST_DOMAIN:
            contents += domain
        return f"{self._scramble(contents):012x}"

    def count(self, split: str) -> int:
        if split not in SPLITS:
            raise InputError(f"unknown split {split[:40]!r}; use one of {', '.join(SPLITS)}")
        return TRAIN_TASKS if split == "train" else len(self._lists[split])

    def task(self, split: str, index: int) -> Task:
        if not 0 <= index < self.count(split):
            raise InputError(f"index: {split} has {self.count(split):,} tasks, numbered from 0")
        return Task(split=split, index=index, order=self.orders[split])

    def between(self, split: str, start: int | None, stop: int | None) -> list[Task]:
        indices = range(self.count(split))[start:stop]
        if len(indices) > MAX_TASKS_LISTED:
            raise InputError(f"ask for at most {MAX_TASKS_LISTED:,} tasks at a time")
        return [self.task(split, index) for index in indices]

    def scenario(self, task: Task) -> Scenario:
        if task.split != "train":
            return self._lists[task.split][task.index]
        return self._drawn(self._scramble(f"train {task.index}"))

    def _draw(self, position: int) -> Scenario:
        # A trap takes longer to build, so both twins are built and the delay says nothing.
        first = position - position % 2
        return (self._stream[first], self._stream[first + 1])[position % 2]

    def _scramble(self, text: str) -> int:
        return int.from_bytes(hmac.digest(self._key, text.encode(), "sha256")[:6])
