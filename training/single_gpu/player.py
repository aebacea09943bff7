"""Play the curriculum's groups in the trainer's own process."""

from __future__ import annotations

import asyncio

from ...chat import ChatFormat
from ...policies.tokens import SeededSampler
from ...rollout import Conversation, Sampled
from ...storage.episodes import EpisodeRecord
from ..faults import Shrinking
from ..groups import Group, Tally, rollout_record, turn_seeds
from ..logs.run_log import RunLog
from ..memory import episodes_in_flight


class GroupPlayer:
    def __init__(self, run_log: RunLog, chat: ChatFormat) -> None:
        self._run_log = run_log
        self._role = run_log.role
        self._train = self._role.config.train
        self._chat = chat
        self._next_number = run_log.position.next_group
        self._tally = Tally()
        at_once = episodes_in_flight(self._role.config)
        self._at_once = Shrinking("train.max_inflight_episodes", at_once, run_log.say)

    def next_groups(self, most: int, sample: SeededSampler, policy_version: int) -> list[Group]:
        """The next groups: as many as fit in one batch, and at least one."""
        groups = self._at_once.attempt(
            lambda at_once: asyncio.run(self._groups(most, at_once, sample, policy_version)),
            least=1,
            most=most * self._train.num_generations,
        )
        self._next_number += len(groups)
        return groups

    async def _groups(
        self, most: int, at_once: int, sample: SeededSampler, policy_version: int
    ) -> list[Group]:
        size = self._train.num_generations
        numbers = range(self._next_number, self._next_number + min(most, max(1, at_once // size)))
        slots = asyncio.Semaphore(at_once)

        async def episode(number: int, member: int) -> tuple[EpisodeRecord, Conversation]:
            seeds = turn_seeds(self._train.seed, number, member)

            async def turn(ids: list[int], room: int) -> Sampled:
                self._run_log.show_progress(f"Playing episodes: {self._tally}")
                return self._tally.count(await sample(ids, room, next(seeds)))

            async with slots:
                return await self._role.roll_out(number, self._chat, turn)

        async def group(number: int) -> Group:
            played = await asyncio.gather(*(episode(number, n + 1) for n in range(size)))
            scored = Group(number, [rollout_record(*one, policy_version) for one in played])
            scored.score([tokens for _, tokens in played], self._role, self._chat)
            return scored

        return await asyncio.gather(*map(group, numbers))
