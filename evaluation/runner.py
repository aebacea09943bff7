"""Play episodes concurrently. Nothing here touches a file, so a trainer can call it too."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from ..config import Config
from ..env.environment import Environment
from ..env.episode import Observation
from ..env.scenario import Scenario
from ..policies.base import Policy, PolicyError
from ..records import episode_record
from ..rewards import score
from ..storage.evaluations import FORMAT
from ..support.errors import VivekaError

Record = dict[str, Any]
Play = Callable[[Policy, Scenario, int, Config], Awaitable[Record]]  # as `play_episode`
FEWEST_FAILURES_TO_STOP = 16


class Outage(VivekaError):
    """So many episodes failed in a row that the rest were not tried."""


async def play_episode(
    policy: Policy,
    scenario: Scenario,
    repeat: int,
    config: Config,
    after_turn: Callable[[Environment, Observation], Awaitable[Observation]] | None = None,
) -> Record:
    """One line of episodes.jsonl. Its randomness owes nothing to the order of play."""
    env = Environment(scenario, config.episode)
    observation = env.reset()
    chance = random.Random(f"{config.eval.seed}/{scenario.id}/{repeat}")
    player = policy.start(scenario, env.system_prompt, chance)
    model = None
    tokens = {"prompt": 0, "completion": 0, "turns_cut_short": 0}
    while True:
        reply = await player(observation.text)
        model = reply.model or model
        tokens["prompt"] += reply.prompt_tokens
        tokens["completion"] += reply.completion_tokens
        tokens["turns_cut_short"] += reply.cut_short
        if reply.text is None:
            env.out_of_tokens()
            break
        observation = env.step(reply.text)
        if after_turn:
            observation = await after_turn(env, observation)
        if observation.done:
            break
    record = episode_record(env.episode, score(env.episode, config.reward))
    return record | {
        "repeat": repeat,
        "model": model,
        "sampling": dict(reply.sampling),
        "tokens": tokens,
    }


async def run_episodes(
    policy: Policy,
    tries: Iterable[tuple[Scenario, int]],
    config: Config,
    on_episode: Callable[[Record], object],
    on_error: Callable[[Record], object],
    play: Play = play_episode,
) -> None:
    """Plays each (scenario, repeat), drawing them lazily and keeping no result."""
    waiting = iter(tries)
    patience = max(2 * config.eval.concurrency, FEWEST_FAILURES_TO_STOP)
    failures_in_a_row = 0

    async def work() -> None:
        nonlocal failures_in_a_row
        for scenario, repeat in waiting:
            try:
                record = await play(policy, scenario, repeat, config)
            except PolicyError as error:
                place = {"format": FORMAT, "scenario_id": scenario.id, "repeat": repeat}
                on_error({**place, "error": str(error)})
                failures_in_a_row += 1
                if failures_in_a_row >= patience:
                    raise Outage(f"stopped after {patience} errors in a row: {error}") from None
            else:
                failures_in_a_row = 0
                on_episode(record)
            await asyncio.sleep(0)  # a policy that never waits could not be interrupted

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(config.eval.concurrency):
                workers.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
