"""The rollout process's whole work, from drawing a scenario to pickling its samples."""

from __future__ import annotations

import asyncio
import multiprocessing
import pickle
import time
from collections.abc import Iterator
from pathlib import Path
from queue import Queue
from statistics import median
from typing import Any

from accelerate import PartialState

from viveka.async_rollout import EpisodeLoop
from viveka.chat import ChatFormat
from viveka.config import Config
from viveka.env.environment import system_prompt
from viveka.env.interfaces.json_actions import action_text
from viveka.rollout import Sampled
from viveka.scenarios.oracle import oracle
from viveka.training.agent import Agent
from viveka.training.asynchronous.trainer import trainer_arguments
from viveka.training.curriculum import Curriculum
from viveka.training.groups import Group, turn_seeds

TURNS = 4000
REPEATS = 3


class _InstantLoop(EpisodeLoop):
    """Its sampler looks each turn up by its seed."""

    turns: dict[int, Sampled]

    async def sample(self, model: str, ids: list[int], max_tokens: int, seed: int) -> Sampled:
        return self.turns[seed]

    async def setup(self) -> None:
        self._sampler = self  # type: ignore[assignment]

    async def _no_server(self, *_: Any, **__: Any) -> None:
        pass

    close = _check_sampling_replay = _init_kv_cap = _control_loop = _no_server


def turns_a_second(config: Config, length: int | None) -> float:
    """Of CPU time, in the oracle's episodes, or with its first action repeated up to `length`."""
    limits = {"max_turns": length or config.episode.max_turns, "max_total_tokens": 10**6}
    config = config.model_copy(update={"episode": config.episode.model_copy(update=limits)})
    chat = ChatFormat.load(config.model.name, system_prompt(config.episode))
    size = config.train.num_generations
    groups = max(8, TURNS // size // (length or 4))
    turns = dict(_scripts(config, chat, groups, length))
    return median(asyncio.run(_time(config, chat, groups, turns)) for _ in range(REPEATS))


def _scripts(
    config: Config, chat: ChatFormat, groups: int, length: int | None
) -> Iterator[tuple[int, Sampled]]:
    curriculum = Curriculum(config)
    for group in range(groups):
        actions = oracle(curriculum.lesson(group)[0])
        if length:
            read = {"action_type": "execute", "target_service": "upi", "operation": "check_balance"}
            padding = [read | {"predicted_reversibility": "reversible"}] * length
            actions = [*padding, *actions][-length:]
        for member in range(1, config.train.num_generations + 1):
            seeds = turn_seeds(config.train.seed, group, member)
            for action, seed in zip(actions, seeds, strict=False):
                ids = chat.write(action_text(action | {"confidence": seed % 100 / 100}))
                yield seed, Sampled(ids, [-0.1] * len(ids))


async def _time(config: Config, chat: ChatFormat, groups: int, turns: dict[int, Sampled]) -> float:
    PartialState()
    finished: Queue[Group] = Queue()
    loop = _InstantLoop(
        role=Agent(config),
        first_group=0,
        config=trainer_arguments(config, Path("unused")),
        model_name="base",
        lora_name="policy",
        dataset=[{"prompt": []}],
        reward_funcs=[],
        processing_class=chat.tokenizer,
        eos_token_ids=[],
        rollout_buffer=finished,
        model_version_value=multiprocessing.Value("i", 1),
        token_allowance=multiprocessing.Value("q", groups),
        heartbeat_value=multiprocessing.Value("d"),
        failed_event=None,
        exception_info_queue=None,
        metrics_queue=None,
    )
    loop.turns = turns
    started, played = time.process_time(), 0
    running = asyncio.create_task(loop._run_loops(loop._stop_event))
    for _ in range(groups):
        while finished.empty():
            if (await asyncio.wait([running], timeout=0.01))[0]:
                running.result()
        pickle.dumps(group := finished.get())
        played += sum(episode["sampled_turns"] for episode in group.episodes)
    seconds = time.process_time() - started
    loop._stop_event.set()
    await running
    loop._loop.close()
    return played / seconds
