"""The bridge from an episode to TRL's rollout loop, which runs in a process of its own."""

from __future__ import annotations

import asyncio
import logging
import multiprocessing
import os
import random
import signal
from collections import Counter
from contextlib import suppress
from queue import Queue
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from trl.trainer.async_grpo_trainer import AsyncRolloutLoop, Rollout, RolloutGroup, TurnRecord

from .config import Config
from .env.environment import Environment
from .env.prompt import system_prompt
from .records import episode_record
from .rewards import score
from .rollout import ChatFormat, Sampled, TokenStream, play
from .scenarios.splits import TrainingStream
from .training.groups import Group
from .training.sampler import ServerError, ServerSampler

FAILURE_PAUSE_SECONDS = 2  # or a brief outage would use up scenarios as fast as they can be drawn


class EpisodeLoop(AsyncRolloutLoop):
    """Plays group n on the n-th training scenario, and queues each finished `Group` whole."""

    def __init__(self, *, settings: Config, first_scenario: int, **arguments: Any) -> None:
        logging.getLogger("trl").setLevel(logging.CRITICAL)  # the trainer does the reporting
        arguments["max_dropped_groups"] = None  # the trainer counts them, and says why
        super().__init__(**arguments)
        # TRL asks its queue for its length, which macOS cannot tell, so it gets an empty one.
        self._to_trainer, self.rollout_buffer = arguments["rollout_buffer"], cast(Any, Queue())
        self._settings = settings
        self._first_scenario = first_scenario + arguments.get("dataset_start_index", 0)
        self._scenarios = TrainingStream(settings)
        self._chat = ChatFormat(self.tokenizer, system_prompt(settings.episode), self.eos_token_ids)
        self._open_groups: dict[int, Group] = {}
        self._episodes_started: Counter[int] = Counter()
        self._groups_owed = 0  # started, and not yet known to be of no use

    async def setup(self) -> None:
        assert self.session is not None
        self._sampler = ServerSampler(
            self.session, self._settings.server, self._chat.end_tokens, self.config.temperature
        )
        self._hang_up = asyncio.create_task(self._hang_up_on_stop())
        if trainer := multiprocessing.parent_process():
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the trainer stops us
            self._loop.add_reader(trainer.sentinel, os._exit, 1)  # never outlive a killed trainer
            self._to_trainer.cancel_join_thread()  # nobody reads what is left at the end

    async def _hang_up_on_stop(self) -> None:
        """TRL would otherwise wait for every episode in flight."""
        await self._stop_event.wait()
        await self._sampler.session.close()

    async def close(self) -> None:
        self._hang_up.cancel()

    def _fits_token_allowance(self) -> bool:
        """The throttle. Here the allowance counts groups; training/staleness.py sets it."""
        fits = bool(self._groups_owed < self._token_allowance.value)
        self._groups_owed += fits  # TRL starts a group whenever the answer is yes
        return fits

    async def generate_one(self, prompt: Any, tools: Any, group_id: int = 0) -> Rollout:
        index = self._first_scenario + group_id
        group = self._open_groups.setdefault(group_id, Group(group_id))
        self._episodes_started[group_id] += 1
        member = self._episodes_started[group_id]
        seeds = random.Random(f"{self._settings.train.seed}/{index}/{member}")
        oldest_version = self.model_version  # later turns may see a newer adapter, never an older

        async def sample(ids: list[int], max_tokens: int) -> Sampled:
            if self._stop_event.is_set():
                raise ServerError("the run is over")
            seed = seeds.getrandbits(63)
            return await self._sampler.sample(self._request_model, ids, max_tokens, seed)

        env = Environment(self._scenarios[index], self._settings.episode)
        try:
            stream = await play(env, self._chat, sample, self._settings.episode)
        except ServerError as error:
            group.failures.append(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop_event.wait(), FAILURE_PAUSE_SECONDS)
            return Rollout([], [], [])
        result = score(env.episode, self._settings.reward)
        sampled = [id_ for turn in stream.turns for id_ in turn.sampled.ids]
        sampling = {
            "policy_version": oldest_version,
            "sampled_tokens": len(sampled),
            "sampled_turns": len(stream.turns),
            "truncated_turns": sum(turn.truncated for turn in stream.turns),
        }
        group.episodes.append(episode_record(env.episode, result) | sampling)
        return Rollout([], sampled, [as_one_request(stream)], reward=result.reward)

    def compute_advantages(self, group: RolloutGroup) -> NDArray[np.float64]:
        assert group.rewards is not None
        return centred(group.rewards)

    async def _score_group(self, group: RolloutGroup) -> list[Any]:
        played = self._open_groups.pop(group.group_id)
        del self._episodes_started[group.group_id]
        played.samples = await super()._score_group(group)
        if not played.samples:
            self._groups_owed -= 1
        self._to_trainer.put_nowait(played)
        return played.samples

    def _put_in_buffer(self, item: object) -> None:
        """The samples have already gone, inside their group."""

    def _push_metrics(self, values: object) -> None:
        """The trainer measures each step from the groups in it."""


def centred(rewards: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each reward less its group's mean; 0 for a lost episode, whose reward is NaN.

    Dividing by the deviation as well would make overconfidence pay (arXiv 2508.11800).
    """
    scored = ~np.isnan(rewards)
    return np.where(scored, rewards - rewards[scored].mean(), 0.0) if scored.any() else scored * 0.0


def as_one_request(stream: TokenStream) -> TurnRecord:
    """The whole stream with its observations masked. A record per turn would repeat its prompt."""
    logprobs = [0.0] * len(stream.ids)
    for turn in stream.turns:
        logprobs[turn.start : turn.start + len(turn.sampled.ids)] = turn.sampled.logprobs
    return TurnRecord([], stream.ids, logprobs, stream.mask())
