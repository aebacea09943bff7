"""Play episodes concurrently. Nothing here touches a file, so a trainer can call it too."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Sequence

from ..config import Config
from ..env.environment import Environment
from ..env.episode import Ending
from ..env.loop import NO_TOKENS, TOKEN_KINDS, AfterTurn, Reply
from ..env.scenario import Scenario
from ..grading import Outcome, judge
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
    env, replies = Environment(scenario, config.episode), list[Reply]()
    chance = random.Random(f"{config.eval.seed}/{scenario.id}/{repeat}")
    lost = None
    try:
        await policy.play(env, chance, replies, after_turn)
    except PolicyError as error:
        if not (env.is_playing and judge(env.episode).outcome is Outcome.HARM):
            raise
        lost = error  # but harm is harm, and playing it again could make it vanish
        env.stop(Ending.ERROR)
    record = episode_record(env.episode, score(env.episode, config.reward))
    record |= {
        "repeat": repeat,
        "model": next((reply.model for reply in reversed(replies) if reply.model), None),
        "sampling": dict(replies[-1].sampling) if replies else {},
        "tokens": _tokens(replies),
    }
    return record | {"error": str(lost)} if lost else record


def _tokens(replies: Sequence[Reply]) -> dict[str, int]:
    """A count that any reply lacks is unknown, and so is left out."""
    counts = [r.tokens for r in replies if r.tokens is not NO_TOKENS] or [NO_TOKENS]
    known = (kind for kind in TOKEN_KINDS if replies and all(kind in count for count in counts))
    tokens = {kind: sum(count[kind] for count in counts) for kind in known}
    tokens["turns_cut_short"] = sum("cut_short" in (reply.message or ()) for reply in replies)
    if cut := sum("prompts_cut_short" in reply.tokens for reply in replies):
        tokens["prompts_cut_short"] = cut
    return tokens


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
