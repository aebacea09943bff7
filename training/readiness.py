"""Whether a model needs the warm start: it opens a few episodes, and its actions are counted."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from ..chat import ChatFormat
from ..config import Config
from ..env.episode import Ending
from ..evaluation.runner import run_episodes
from ..policies.in_training import OwnSampler, own_policy, served_policy
from ..scenarios.splits import TrainingStream
from ..storage.episodes import EpisodeRecord
from ..storage.evaluations import LostEpisode
from ..storage.files import remove
from ..support.errors import VivekaError
from .logs.run_log import RunLog
from .memory import episodes_in_flight

EPISODES = 16
TURNS = 3


def needs_warm_start(
    chat: ChatFormat, run_log: RunLog, save: Callable[[Path], None], own_sampler: OwnSampler | None
) -> bool:
    """`save` writes the trainer's present adapter to a folder. The server plays it, if any."""
    run_log.say(f"Checking on {EPISODES} scenarios whether the model writes valid actions")
    adapter = run_log.folder / ".readiness"
    try:
        save(adapter)
        openings = asyncio.run(_open_episodes(chat, run_log, adapter, own_sampler))
    finally:
        remove(adapter)
    invalid = sum(opening["ending"] == Ending.INVALID for opening in openings)
    is_needed = 2 * invalid >= len(openings)
    steps = run_log.role.config.warm_start.length
    run_log.say(
        f"{invalid} of {len(openings)} episodes had an invalid action within {TURNS} turns, "
        + (f"so a warm start of {steps} steps comes first" if is_needed else "so no warm start")
    )
    return is_needed


async def _open_episodes(
    chat: ChatFormat, run_log: RunLog, adapter: Path, own_sampler: OwnSampler | None
) -> list[EpisodeRecord]:
    config = _brief_and_as_in_training(run_log.role.config)
    scenarios = TrainingStream(config)
    openings: list[EpisodeRecord] = []
    errors: list[LostEpisode] = []

    def add(opening: EpisodeRecord) -> None:
        openings.append(opening)
        tokens = sum(one["tokens"]["completion"] for one in openings)
        run_log.show_progress(f"{len(openings)} of {EPISODES} episodes, {tokens:,} tokens")

    if own_sampler:
        opened = own_policy("start", own_sampler, chat, config)
    else:
        opened = served_policy("start", adapter, chat, config)
    async with opened as policy:
        tries = ((scenarios[2 * n], n) for n in range(EPISODES))  # twins open alike
        await run_episodes(policy, tries, config, add, errors.append)
    if len(errors) >= len(openings):
        raise VivekaError(f"the server failed in {len(errors)} episodes: {errors[-1]['error']}")
    return openings


def _brief_and_as_in_training(config: Config) -> Config:
    limits = {"max_turns": min(TURNS, config.episode.max_turns), "max_invalid_actions": 1}
    sampling = {
        "temperature": config.train.temperature,
        "seed": config.train.seed,
        "concurrency": episodes_in_flight(config),
    }
    return config.changed("episode", **limits).changed("eval", **sampling)
