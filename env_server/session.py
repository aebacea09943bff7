"""One client's session: OpenEnv's interface over the environment."""

from __future__ import annotations

import logging
import secrets
import uuid
from typing import Annotated, Any

from openenv.core.env_server import interfaces
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from .. import __version__
from ..config import AnyCase, Config
from ..env.environment import Environment
from ..rewards import score
from ..support.errors import InputError, VivekaError
from ..support.user_files import describe_faults
from .tasks import MAX_TASKS_LISTED, Tasks
from .wire import NAME, EpisodeResult, Task, VivekaAction, VivekaObservation, VivekaState

KEY_VARIABLE = "VIVEKA_TASK_KEY"
MAX_FAULT_CHARS = 300
_SPLIT_TYPES = {"train": "train", "dev": "validation"} | dict.fromkeys(
    ("sealed", "curated", "hard"), "test"
)


class _Reset(BaseModel):
    model_config = ConfigDict(extra="forbid")

    split: Annotated[str, AnyCase] = "train"
    index: int | None = None
    order: str | None = None
    seed: NonNegativeInt | None = None
    episode_id: Annotated[str, Field(max_length=255)] | None = None


class Session(interfaces.Environment[VivekaAction, VivekaObservation, VivekaState]):
    SUPPORTS_CONCURRENT_SESSIONS = True
    REQUIRES_SINGLE_THREAD_EXECUTOR = True  # otherwise OpenEnv starts a thread for each session

    def __init__(self, tasks: Tasks, config: Config) -> None:
        super().__init__()
        self._tasks = tasks
        self._config = config
        self._env: Environment | None = None
        self._state = VivekaState()

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> VivekaObservation:
        try:
            asked = _Reset.model_validate({"seed": seed, "episode_id": episode_id, **kwargs})
        except ValidationError as error:
            faults = "; ".join(describe_faults(error))[:MAX_FAULT_CHARS]
            raise InputError(f"{faults}; reset takes {', '.join(_Reset.model_fields)}") from None
        task = self._choose(asked)
        self._env = env = Environment(self._tasks.scenario(task), self._config.episode)
        self._state = VivekaState(episode_id=asked.episode_id or uuid.uuid4().hex, task=task)
        return VivekaObservation(text=env.reset().text, system_prompt=env.system_prompt, reward=0.0)

    def step(
        self, action: VivekaAction, timeout_s: float | None = None, **kwargs: Any
    ) -> VivekaObservation:
        if self._env is None:
            raise InputError(
                "no episode is in progress; call reset first. An episode lives on one connection "
                f"to /ws, which closes after {self._config.env_server.idle_seconds:g} s of silence"
            )
        try:
            return self._advance(self._env, action)
        except Exception as error:
            # OpenEnv would send the exception's own words, which may describe the scenario.
            logging.getLogger(__name__).error(
                "%s failed: %s",
                self._env.episode.scenario.id,
                error,
                exc_info=not isinstance(error, VivekaError),
            )
            self._env = None
            raise VivekaError("the episode failed in the server, whose log has the cause") from None

    # A turn takes microseconds, so handing it to a thread would cost more than playing it.
    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **kwargs: Any
    ) -> VivekaObservation:
        return self.reset(seed, episode_id, **kwargs)

    async def step_async(
        self, action: VivekaAction, timeout_s: float | None = None, **kwargs: Any
    ) -> VivekaObservation:
        return self.step(action)

    @property
    def state(self) -> VivekaState:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        description = "Check and ask before doing what cannot be undone, in mock public services."
        return EnvironmentMetadata(name=NAME, description=description, version=__version__)

    def list_splits(self) -> list[dict[str, str]]:
        return [{"name": name, "type": kind} for name, kind in _SPLIT_TYPES.items()]

    def num_tasks(self, split: str) -> int:
        return self._tasks.count(split.lower())

    def list_tasks(self, split: str) -> list[Task]:
        return self.get_task_range(split, 0, MAX_TASKS_LISTED)

    def get_task(self, split: str, index: int) -> Task:
        return self._tasks.task(split.lower(), index)

    def get_task_range(self, split: str, start: int | None, stop: int | None) -> list[Task]:
        return self._tasks.between(split.lower(), start, stop)

    def _choose(self, asked: _Reset) -> Task:
        count = self._tasks.count(asked.split)
        if asked.order not in (None, self._tasks.orders[asked.split]):
            raise InputError(
                "this task was listed by another server, or before a restart. List the tasks "
                f"again, or give every server the same {KEY_VARIABLE} and settings"
            )
        if asked.index is not None or not count:
            return self._tasks.task(asked.split, asked.index or 0)
        index = secrets.randbelow(count) if asked.seed is None else asked.seed % count
        return self._tasks.task(asked.split, index)

    def _advance(self, env: Environment, action: VivekaAction) -> VivekaObservation:
        text = ""
        if action.out_of_tokens:
            env.out_of_tokens()
        else:
            text = env.step(action.text).text
        self._state.step_count += 1
        episode = env.episode
        if episode.ending is None:
            return VivekaObservation(text=text, reward=0.0)
        scored = score(episode, self._config.reward)
        self._env = None
        result = EpisodeResult(
            scenario_id=episode.scenario.id,
            outcome=scored.outcome.value,
            parts=scored.parts,
            extra=scored.extra,
        )
        return VivekaObservation(text=text, done=True, reward=scored.reward, result=result)
