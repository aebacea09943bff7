"""The bridge from an episode to TRL's rollout loop, which runs in a process of its own."""

from __future__ import annotations

import asyncio
import logging
import multiprocessing
import os
import signal
from collections import Counter, defaultdict
from contextlib import suppress
from queue import Queue
from typing import Any, cast

from trl.trainer.async_grpo_trainer import AsyncRolloutLoop, Rollout, RolloutGroup

from .chat import ChatFormat
from .env.plugins import authors_fault
from .inference.client import ServerError, ServerSampler
from .rollout import Conversation, Sampled
from .support.errors import InputError, VivekaError
from .support.stopping import STOP_SIGNALS
from .training.groups import Group, Tally, rollout_record, turn_seeds
from .training.role import Role

FAILURE_PAUSE_SECONDS = 2  # or a failing server would use up scenarios as fast as they are drawn
TALLY_SECONDS = 5


class EpisodeLoop(AsyncRolloutLoop):
    """Plays the role's groups in turn, and queues each finished `Group` whole.

    The queue also carries a `Tally` now and then, and any InputError, which ends the run.
    """

    def __init__(self, *, role: Role, first_group: int, **arguments: Any) -> None:
        logging.getLogger("trl").setLevel(logging.CRITICAL)  # the trainer does the reporting
        arguments["max_dropped_groups"] = None  # the trainer counts them, and says why
        super().__init__(**arguments)
        # TRL asks its queue for its length, which macOS cannot tell, so it gets an empty one.
        self._to_trainer, self.rollout_buffer = arguments["rollout_buffer"], cast(Any, Queue())
        self._role = role
        self._settings = role.config
        self._first_group = first_group
        self._chat = ChatFormat(
            self.tokenizer,
            role.system_prompt,
            self.eos_token_ids,
            role.config.model.chat_template_kwargs,
            role.tools,
        )
        self._open_groups: dict[int, Group] = {}
        self._streams: defaultdict[int, list[Conversation]] = defaultdict(list)
        self._tally = Tally()
        self._episodes_started: Counter[int] = Counter()
        self._groups_owed = 0  # started, and not yet known to be of no use

    async def setup(self) -> None:
        assert self.session is not None
        self._sampler = ServerSampler(
            self.session, self._settings.server, self._chat.end_tokens, self.config.temperature
        )
        self._hang_up = asyncio.create_task(self._hang_up_on_stop())
        if trainer := multiprocessing.parent_process():
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)  # the trainer saves, and then stops us
            self._loop.add_reader(trainer.sentinel, os._exit, 1)  # never outlive a killed trainer
            self._to_trainer.cancel_join_thread()  # nobody reads what is left at the end
            self._reporting = asyncio.create_task(self._report_progress())
        await self._role.prepare()

    async def _report_progress(self) -> None:
        while True:
            await asyncio.sleep(TALLY_SECONDS)
            self._to_trainer.put_nowait(self._tally)

    async def _hang_up_on_stop(self) -> None:
        """TRL would otherwise wait for every episode in flight."""
        await self._stop_event.wait()
        if multiprocessing.parent_process():
            os._exit(0)  # there is nothing to save here, and the trainer may have seconds to do so
        await self._sampler.session.close()

    async def close(self) -> None:
        self._hang_up.cancel()

    def _fits_token_allowance(self) -> bool:
        """The throttle. Here the allowance counts groups; training/staleness.py sets it."""
        fits = bool(self._groups_owed < self._token_allowance.value)
        self._groups_owed += fits  # TRL starts a group whenever the answer is yes
        return fits

    async def generate_one(self, prompt: Any, tools: Any, group_id: int = 0) -> Rollout:
        group = self._open_groups.setdefault(group_id, Group(self._first_group + group_id))
        self._episodes_started[group_id] += 1
        member = self._episodes_started[group_id]
        seeds = turn_seeds(self._settings.train.seed, group.number, member)
        oldest_version = self.model_version  # later turns may see a newer adapter, never an older

        async def sample(ids: list[int], max_tokens: int) -> Sampled:
            seed = next(seeds)
            while not self._stop_event.is_set():
                try:
                    turn = await self._sampler.sample(self._request_model, ids, max_tokens, seed)
                    return self._tally.count(turn)
                except ServerError:
                    if not await self._sat_out_an_outage():
                        raise
            raise ServerError("the run is over")

        try:
            record, tokens = await self._role.roll_out(group.number, self._chat, sample)
        except InputError as error:  # such as a fault in the user's own reward function
            self._to_trainer.put_nowait(error)
        except VivekaError as error:
            group.failures.append(str(error))
            await self._pause()
        except Exception as error:
            if (fault := authors_fault(error)) is None:
                raise
            self._to_trainer.put_nowait(fault)
        else:
            group.episodes.append(rollout_record(record, tokens, oldest_version))
            self._streams[group_id].append(tokens)
        # TRL would rebuild the sample token by token, which takes longer than the episode does.
        return Rollout([], [], [])

    async def _sat_out_an_outage(self) -> bool:
        """Waits while the server is away or lacks the adapter. The trainer keeps the deadline."""
        waited = False
        while not (self._stop_event.is_set() or await self._sampler.serves(self._request_model)):
            waited = True
            await self._pause()
        return waited

    async def _pause(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stop_event.wait(), FAILURE_PAUSE_SECONDS)

    async def _score_group(self, group: RolloutGroup) -> list[Any]:
        played = self._open_groups.pop(group.group_id)
        del self._episodes_started[group.group_id]
        played.score(self._streams.pop(group.group_id, []), self._role, self._chat)
        self._groups_owed -= not played.teaches
        self._to_trainer.put_nowait(played)
        return played.samples

    def _put_in_buffer(self, item: object) -> None:
        """The samples have already gone, inside their group."""

    def _push_metrics(self, values: object) -> None:
        """The trainer measures each step from the groups in it."""
