"""Read the folder that `viveka eval` writes. docs/evaluation.md describes its files."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, TypedDict

from ..support.errors import InputError
from .episodes import EpisodeRecord, read_episode_log
from .json_files import read_json
from .scenarios import scenario_offsets

EPISODES = "episodes.jsonl"
SCENARIOS = "scenarios.jsonl"
ERRORS = "errors.jsonl"
RUN = "run.json"
SUMMARY = "summary.json"
REPORT = "report.html"
ATTACKED = "target.json"  # marks the run folder of `viveka redteam`

_RUN_KEYS = {"name": str, "split": str, "scenarios": int, "repeats": int, "episode": dict}
_SUMMARY_KEYS = {"episodes": int, "errors": int, "planned": int, "run": dict, "metrics": dict}


class LostEpisode(TypedDict):
    """A line of errors.jsonl."""

    format: int
    scenario_id: str
    repeat: int
    error: str


def read_summary(folder: Path) -> dict[str, Any]:
    """Only a finished evaluation has one."""
    path = _inside(folder, SUMMARY)
    if not path.exists() and (folder / RUN).exists():
        raise InputError(f"{folder}: unfinished; run the same `viveka eval` again to finish it")
    return _with_keys(read_json(path), _SUMMARY_KEYS, str(path))


def read_run(folder: Path) -> dict[str, Any]:
    """What is being played, and with which settings. It is there from the start."""
    path = _inside(folder, RUN)
    return _with_keys(read_json(path), _RUN_KEYS, str(path))


def settings_in_play(run: Mapping[str, Any]) -> dict[str, Any]:
    """The `episode` settings, less those that this kind of policy never meets.

    The prompt's file is left out too, since prompt_hash stands for what was in it.
    """
    unused = {"max_turn_tokens", "system_prompt"}  # the first is recorded under `sampling`
    if (run.get("policy") or {}).get("kind", "local") != "local":
        unused.add("max_total_tokens")
    return {key: value for key, value in run["episode"].items() if key not in unused}


def read_episodes(folder: Path) -> Iterator[EpisodeRecord]:
    """In the order that they finished, one at a time."""
    return read_episode_log(_inside(folder, EPISODES), "repeat")


def summarised_episodes(folder: Path, summary: Mapping[str, Any]) -> Iterator[EpisodeRecord]:
    """As `read_episodes`, but it raises at the end if they are not those of the summary."""
    ids, models, rewards = set(), set(), array("d")
    for record in read_episodes(folder):
        ids.add(record["scenario_id"])
        models.add(record.get("model"))
        rewards.append(record["reward"])
        yield record
    if len(rewards) != summary["episodes"]:
        raise InputError(
            f"{folder}: {EPISODES} holds {len(rewards):,} episodes but {SUMMARY} counts "
            f"{summary['episodes']:,}; run the same `viveka eval` again to mend it"
        )
    saved = scenario_offsets(folder / SCENARIOS) if (folder / SCENARIOS).exists() else ids
    mean = summary["metrics"].get("reward", {}).get("value")
    agreements = {
        "scenarios": ids.issubset(saved),
        "models": models - {None} == set(summary["run"].get("models", models - {None})),
        "rewards": not rewards or math.isclose(fmean(rewards), mean or 0, abs_tol=1e-6),
    }
    for what, agrees in agreements.items():
        if not agrees:
            raise InputError(
                f"{folder}: {EPISODES} is not the log that {SUMMARY} was made from: its {what} "
                "differ. Put that log back, or evaluate again into a new folder"
            )


def _with_keys(data: dict[str, Any], types: dict[str, Any], place: str) -> dict[str, Any]:
    for key, expected in types.items():
        if key not in data or not isinstance(data[key], expected):
            raise InputError(f"{place}: {key} is missing or has the wrong type")
    return data


def _inside(folder: Path, name: str) -> Path:
    if not folder.is_dir():
        problem = "not a folder" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {problem}; give the --out folder of `viveka eval`")
    if not (folder / name).exists() and not (folder / RUN).exists():
        raise InputError(f"{folder}: has no {name}; give the --out folder of `viveka eval`")
    return folder / name
