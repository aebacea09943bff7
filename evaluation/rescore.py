"""Grade a folder's saved episodes again. It is changed only once all of that has worked."""

from __future__ import annotations

import json
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..config import Config
from ..env.plugins import find_domain
from ..grading import REVISION
from ..rewards import check_extra
from ..storage.evaluations import (
    EPISODES,
    REPORT,
    RUN,
    SCENARIOS,
    SUMMARY,
    read_episodes,
    read_run,
    read_summary,
    summarised_episodes,
)
from ..storage.files import json_line, locked, publishing, replacing, write_json
from ..storage.runs import PROMPT, TOOLS
from ..storage.scenarios import SavedScenarios
from ..support.errors import InputError
from .regrade import episode_settings, regrade
from .resumable import describe_changes, grading, write_summary

ORIGINAL = "original"


def rescore(
    folder: Path, config: Config, may_drop_extra: bool, draw: Callable[[Path], None]
) -> tuple[dict[str, Any], list[str]]:
    """The new summary, and what changed. `draw` adds the report to an evaluation's folder."""
    read_run(folder)  # before the lock, which would make the folder
    check_extra(config.reward)
    with locked(folder):
        saved, settings = read_run(folder), grading(config.reward)
        was_interrupted = saved.get("reward") is None
        # A fault in a function of reward.extra stops a run, which its mended code must carry on.
        is_mended = saved.get("extra_hashes") not in (None, settings.get("extra_hashes"))
        if was_interrupted or (is_mended and not (folder / SUMMARY).exists()):
            episodes = read_episodes(folder)
        else:
            episodes = summarised_episodes(folder, read_summary(folder))
        if not (config.reward.extra or may_drop_extra):
            _refuse_to_drop_extra(saved, folder)
        played_with = episode_settings(saved, folder, config)
        scenarios = SavedScenarios(folder / SCENARIOS, find_domain(played_with.domain))
        graded = {key: value for key, value in saved.items() if key != "extra_hashes"} | settings
        graded["grader"] = REVISION
        rewards = outcomes = 0
        with tempfile.TemporaryDirectory(".draft", ".", folder) as scratch:
            draft = Path(scratch)
            with replacing(draft / EPISODES) as file:
                for old in episodes:
                    new = regrade(old, scenarios[old["scenario_id"]], played_with, config.reward)
                    rewards += new["reward"] != old["reward"]
                    outcomes += new["outcome"] != old["outcome"]
                    file.write(json_line(new))
            summary = write_summary(draft, graded)
            draw(draft)
            _keep_original(folder)
            # Until the end, a kill leaves a folder that claims no reward settings.
            write_json(folder / RUN, saved | {"reward": None})
            (folder / SUMMARY).unlink(missing_ok=True)
            for name in (EPISODES, REPORT, SUMMARY):
                (draft / name).replace(folder / name)
            write_json(folder / RUN, graded)
    changes = [] if was_interrupted else list(describe_changes(saved, settings))
    return summary, [*changes, f"{rewards:,} rewards and {outcomes:,} outcomes changed."]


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


def _keep_original(folder: Path) -> None:
    """A whole evaluation folder of its own, made once and never touched again."""
    if (folder / ORIGINAL / RUN).exists():
        return
    if any((folder / ORIGINAL).glob("*")):
        raise InputError(f"{folder / ORIGINAL} is in the way of the first grading; move it")
    with publishing(folder / ORIGINAL) as draft:
        for name in (EPISODES, SCENARIOS, RUN, SUMMARY, REPORT, PROMPT, TOOLS):
            if (folder / name).exists():
                shutil.copyfile(folder / name, draft / name)
