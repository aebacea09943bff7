"""Play the curriculum's groups in the trainer's own process."""

from __future__ import annotations

import asyncio
import random
from dataclasses import dataclass

import numpy as np

from ...config import Config
from ...evaluation.token_policy import SeededSampler
from ...rollout import ChatFormat, TokenStream, finish
from ..curriculum import Curriculum
from ..groups import Group, centred, rollout_record
from . import episodes_at_once


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    mask: list[int]  # 1 where the id was sampled
    logprobs: list[float]  # of those ids, as they were sampled
    advantage: float


class Player:
    def __init__(self, config: Config, chat: ChatFormat, first_group: int) -> None:
        self._config = config
        self._chat = chat
        self._curriculum = Curriculum(config)
        self._next_number = first_group

    async def play(self, most: int, sample: SeededSampler, policy_version: int) -> list[Group]:
        """The next groups: as many as fit in one batch, and at least one."""
        size, at_once = self._config.train.num_generations, episodes_at_once(self._config)
        count = min(most, max(1, at_once // size))
        numbers = range(self._next_number, self._next_number + count)
        self._next_number += count
        slots = asyncio.Semaphore(at_once)

        async def episode(number: int, member: int) -> TokenStream:
            seeds = random.Random(f"{self._config.train.seed}/{number}/{member}")
            async with slots:
                stream = self._curriculum.begin(number, self._chat)
                return await finish(
                    stream, lambda ids, room: sample(ids, room, seeds.getrandbits(63))
                )

        async def group(number: int) -> Group:
            streams = await asyncio.gather(*(episode(number, n + 1) for n in range(size)))
            return self._scored(number, streams, policy_version)

        return await asyncio.gather(*map(group, numbers))

    def _scored(self, number: int, streams: list[TokenStream], policy_version: int) -> Group:
        records = [rollout_record(s, self._config.reward, policy_version) for s in streams]
        group = Group(number, records)
        rewards = [record["reward"] for record in records]
        if len(set(rewards)) > 1:
            for stream, advantage in zip(streams, centred(np.array(rewards)), strict=True):
                logprobs = [value for turn in stream.turns for value in turn.sampled.logprobs]
                group.samples.append(Sample(stream.ids, stream.mask(), logprobs, float(advantage)))
        return group
