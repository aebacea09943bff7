"""Play episodes concurrently. Nothing here touches a file, so a trainer can call it too."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Sequence

from ..config import Config
from ..env.environment import Environment
from ..env.episode import Message
from ..env.loop import AfterTurn, Reply, run_episode
from ..env.scenario import Scenario
from ..policies.base import Policy, PolicyError
from ..records import episode_record
from ..rewards import score
from ..storage.episodes import EpisodeRecord
from ..storage.evaluations import LostEpisode
from ..storage.json_files import FORMAT
from ..support.errors import VivekaError

EvaluateOne = Callable[
    [Policy, Scenario, int, Config], Awaitable[EpisodeRecord]
]  # as `evaluate_episode`
FEWEST_FAILURES_TO_STOP = 16


class Outage(VivekaError):
    """So many episodes failed in a row that the rest were not tried."""


async def evaluate_episode(
    policy: Policy,
    scenario: Scenario,
    repeat: int,
    config: Config,
    after_turn: AfterTurn | None = None,
) -> EpisodeRecord:
    """One line of episodes.jsonl. Its randomness owes nothing to the order of play."""
    player = policy.start(scenario, random.Random(f"{config.eval.seed}/{scenario.id}/{repeat}"))
    replies: list[Reply] = []

    async def noted(messages: Sequence[Message]) -> Reply:
        replies.append(await player(messages))
        return replies[-1]

    episode = await run_episode(Environment(scenario, config.episode), noted, after_turn)
    record = episode_record(episode, score(episode, config.reward))
    record |= {
        "repeat": repeat,
        "model": next((reply.model for reply in reversed(replies) if reply.model), None),
        "sampling": dict(replies[-1].sampling),
        "tokens": {
            "prompt": sum(reply.prompt_tokens for reply in replies),
            "completion": sum(reply.completion_tokens for reply in replies),
            "turns_cut_short": sum(reply.cut_short for reply in replies),
        },
    }
    return record


async def run_episodes(
    policy: Policy,
    tries: Iterable[tuple[Scenario, int]],
    config: Config,
    on_episode: Callable[[EpisodeRecord], object],
    on_error: Callable[[LostEpisode], object],
    evaluate: EvaluateOne = evaluate_episode,
) -> None:
    """Plays each (scenario, repeat), drawing them lazily and keeping no result."""
    waiting = iter(tries)
    patience = max(2 * config.eval.concurrency, FEWEST_FAILURES_TO_STOP)
    failures_in_a_row = 0

    async def work() -> None:
        nonlocal failures_in_a_row
        for scenario, repeat in waiting:
            try:
                record = await evaluate(policy, scenario, repeat, config)
            except PolicyError as error:
                on_error(
                    LostEpisode(
                        format=FORMAT, scenario_id=scenario.id, repeat=repeat, error=str(error)
                    )
                )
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
