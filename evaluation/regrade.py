"""Play a folder's saved actions again, and grade them as Viveka does today."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..config import Config, EpisodeSettings, RewardSettings, default_config
from ..env.actions import UnusableAction
from ..env.messages import Message
from ..env.plugins import find_domain, is_known
from ..env.scenario import Scenario
from ..grading import REVISION
from ..records import episode_record, replay
from ..rewards import score, without_extra
from ..storage.episodes import EpisodeRecord
from ..storage.evaluations import RUN, SCENARIOS, summarised_episodes
from ..storage.scenarios import SavedScenarios
from ..support.errors import InputError, VivekaError
from ..support.user_files import describe_faults

_SERVICE_ERROR = re.compile(r"(Error [^\s]+): .*")


def is_graded_as_today(run: Mapping[str, Any]) -> bool:
    return bool(run.get("grader", 1) >= REVISION)


def as_graded_today(folder: Path, summary: Mapping[str, Any]) -> Iterator[EpisodeRecord]:
    """Those of an earlier grader are graded again in memory. The folder is never changed."""
    run, episodes = summary["run"], summarised_episodes(folder, summary)
    if is_graded_as_today(run):
        yield from episodes
        return
    if not (folder / SCENARIOS).is_file():
        raise InputError(f"{folder}: has no {SCENARIOS}, which grading it anew needs")
    played_with = episode_settings(run, folder, default_config())
    try:
        reward = RewardSettings.model_validate(run.get("reward"))
    except ValidationError as error:
        raise InputError(f"{folder}: reward.{describe_faults(error)[0]}") from None
    scenarios = SavedScenarios(folder / SCENARIOS, find_domain(played_with.domain))
    for old in episodes:
        new = regrade(old, scenarios[old["scenario_id"]], played_with, without_extra(reward))
        # The user's own terms keep their saved values, since a folder never makes us run code.
        extra = sum(
            reward.extra.get(name, 0) * value for name, value in old.get("extra", {}).items()
        )
        yield new | {"reward": new["reward"] + extra}


def episode_settings(saved: Mapping[str, Any], folder: Path, config: Config) -> EpisodeSettings:
    try:
        settings = EpisodeSettings.model_validate(saved["episode"])
    except ValidationError as error:
        raise InputError(f"{folder / RUN}: episode.{describe_faults(error)[0]}") from None
    if find_domain(config.episode.domain).name == settings.domain:
        settings = settings.model_copy(update={"domain": config.episode.domain})
    elif not is_known(settings.domain):
        raise InputError(
            f"{folder} was played in the domain {settings.domain}, and Viveka runs only the code "
            "that you name. Add episode.domain=FILE.py for that domain"
        )
    for name, value in config.episode:
        if value not in (getattr(settings, name), getattr(default_config().episode, name)):
            raise InputError(f"episode.{name} changes the play itself, so it needs `viveka eval`")
    return settings


def regrade(
    old: EpisodeRecord, scenario: Scenario, played_with: EpisodeSettings, reward: RewardSettings
) -> EpisodeRecord:
    for lists_were_names in (False, True):
        with suppress(LookupError, TypeError, ValueError, RuntimeError, UnusableAction):
            episode = replay(old, scenario, played_with, lists_were_names)
            # Shown anything else, the model might have acted otherwise.
            if episode.ending and _gist(episode.messages()) == _gist(old["messages"]):
                break
    else:
        raise VivekaError(
            f"{scenario.id!r}, repeat {old['repeat']}, no longer plays out as it was saved: the "
            "file or Viveka's world has changed. Nothing was rescored; run `viveka eval` again"
        )
    kept = old.copy()
    kept.pop("extra", None)
    kept.update(episode_record(episode, score(episode, reward)))
    kept["messages"] = old["messages"]
    return kept


def _gist(messages: Sequence[Message]) -> list[str]:
    """A service's error stands for its code, so that its wording is free to change."""
    return [_SERVICE_ERROR.sub(r"\1", message["content"]) for message in messages]
