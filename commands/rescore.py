"""`viveka rescore`: grade saved episodes again, with no model."""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..config import Config, EpisodeSettings, RewardSettings, default_config
from ..env.plugins import find_domain, is_known
from ..env.scenario import Scenario
from ..evaluation.resumable import describe_changes, grading, write_summary
from ..evaluation.runner import Record
from ..records import episode_record, replay
from ..report import write_report
from ..rewards import check_extra, score
from ..storage.evaluations import (
    EPISODES,
    REPORT,
    RUN,
    SCENARIOS,
    SUMMARY,
    read_episodes,
    read_run,
    read_summary,
)
from ..storage.files import json_line, locked, replacing, write_json
from ..storage.scenarios import SavedScenarios
from ..support.errors import InputError, VivekaError
from ..support.terminal import printable
from ..support.user_files import describe_faults
from .summary import print_summary

ORIGINAL = "original"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of `viveka eval`")


def run(args: argparse.Namespace, config: Config) -> int:
    folder = Path(args.folder).expanduser()
    read_run(folder)  # before the lock, which would make the folder
    check_extra(config.reward)
    with locked(folder):
        saved = read_run(folder)
        settings = grading(config.reward)
        # A fault in a function of reward.extra stops a run, which its mended code must carry on.
        is_mended = saved.get("extra_hashes") not in (None, settings.get("extra_hashes"))
        if saved.get("reward") is not None and not is_mended:
            read_summary(folder)  # refuses an evaluation that is unfinished
        if not (config.reward.extra or any(map(_sets_extra, args.overrides))):
            _refuse_to_drop_extra(saved, folder)
        played_with = _episode_settings(saved, folder, config)
        scenarios = SavedScenarios(folder / SCENARIOS, find_domain(played_with.domain))
        rewards = outcomes = 0
        with replacing(folder / EPISODES) as file:
            for old in read_episodes(folder):
                new = _regrade(old, scenarios[old["scenario_id"]], played_with, config.reward)
                rewards += new["reward"] != old["reward"]
                outcomes += new["outcome"] != old["outcome"]
                file.write(json_line(new))
            _keep_original(folder)
            # Until the summary is back, a kill leaves a folder that claims no reward settings.
            write_json(folder / RUN, saved | {"reward": None})
            for name in (SUMMARY, REPORT):
                (folder / name).unlink(missing_ok=True)
        graded = {key: value for key, value in saved.items() if key != "extra_hashes"} | settings
        summary = write_summary(folder, graded)
        write_json(folder / RUN, graded)
        write_report([folder], folder / REPORT)
    print_summary(summary, folder)
    if saved.get("reward") is not None:
        for change in describe_changes(saved, settings):
            print(printable(change))
    print(f"{rewards:,} rewards and {outcomes:,} outcomes changed.", end=" ")
    print(f"The first grading is kept in {folder / ORIGINAL}")
    return 0


def _sets_extra(override: str) -> bool:
    return override.lower().startswith("reward.extra=")


def _refuse_to_drop_extra(saved: dict[str, Any], folder: Path) -> None:
    """What a stored folder names is never imported, so the user has to name it again."""
    if "extra_hashes" not in saved:
        return
    reward = saved.get("reward")  # None after an interrupted rescore
    extra = json.dumps(reward.get("extra")) if isinstance(reward, dict) else "{...}"
    raise InputError(
        f"{folder} was graded with reward.extra, and Viveka runs only the code that you name. "
        f"If you trust that code, add {shlex.quote(f'reward.extra={extra}')}; "
        "to grade without it, add 'reward.extra={}'"
    )


def _episode_settings(saved: dict[str, Any], folder: Path, config: Config) -> EpisodeSettings:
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


def _regrade(
    old: Record, scenario: Scenario, played_with: EpisodeSettings, reward: RewardSettings
) -> Record:
    try:
        episode = replay(old, scenario, played_with)
    except (LookupError, TypeError, ValueError):
        episode = None
    # Shown anything else, the model might have acted otherwise, so its actions would mean nothing.
    if episode is None or episode.ending is None or episode.messages() != old["messages"]:
        raise VivekaError(
            f"{scenario.id!r}, repeat {old['repeat']}, no longer plays out as it was saved: the "
            "file or Viveka's world has changed. Nothing was rescored; run `viveka eval` again"
        )
    kept = {key: value for key, value in old.items() if key != "extra"}
    return kept | episode_record(episode, score(episode, reward))


def _keep_original(folder: Path) -> None:
    """A whole evaluation folder of its own, made once and never touched again."""
    if (folder / ORIGINAL / RUN).exists():
        return
    draft = folder / f".{ORIGINAL}.draft"
    draft.mkdir(exist_ok=True)
    for name in (EPISODES, SCENARIOS, RUN, SUMMARY, REPORT):
        if (folder / name).exists():
            shutil.copyfile(folder / name, draft / name)
    draft.rename(folder / ORIGINAL)
