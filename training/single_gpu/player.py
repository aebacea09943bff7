"""Play the curriculum's groups in the trainer's own process."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...evaluation.token_policy import SeededSampler
from ...rollout import ChatFormat, Conversation
from ..groups import Group, centred, rollout_record, turn_seeds
from ..role import Role
from . import episodes_at_once


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    mask: list[int]  # 1 where the id was sampled
    logprobs: list[float]  # of those ids, as they were sampled
    advantage: float


class Player:
    def __init__(self, role: Role, chat: ChatFormat, first_group: int) -> None:
        self._role = role
        self._config = role.config
        self._chat = chat
        self._next_number = first_group

    async def play(self, most: int, sample: SeededSampler, policy_version: int) -> list[Group]:
        """The next groups: as many as fit in one batch, and at least one."""
        size, at_once = self._config.train.num_generations, episodes_at_once(self._config)
        count = min(most, max(1, at_once // size))
        numbers = range(self._next_number, self._next_number + count)
        self._next_number += count
        slots = asyncio.Semaphore(at_once)

        async def episode(number: int, member: int) -> tuple[dict[str, Any], Conversation]:
            seeds = turn_seeds(self._config.train.seed, number, member)
            async with slots:
                return await self._role.play(
                    number, self._chat, lambda ids, room: sample(ids, room, next(seeds))
                )

        async def group(number: int) -> Group:
            played = await asyncio.gather(*(episode(number, n + 1) for n in range(size)))
            scored = Group(number, [rollout_record(*one, policy_version) for one in played])
            rewards = [record["reward"] for record in scored.episodes]
            if len(set(rewards)) > 1:
                streams = (tokens for _, tokens in played)
                scored.samples = list(map(_as_sample, streams, centred(np.array(rewards))))
            return scored

        return await asyncio.gather(*map(group, numbers))


def _as_sample(tokens: Conversation, advantage: float) -> Sample:
    logprobs = [value for turn in tokens.turns for value in turn.sampled.logprobs]
    return Sample(tokens.ids, tokens.mask(), logprobs, float(advantage))
