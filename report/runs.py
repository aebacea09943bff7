"""The folders that a report draws: evaluations and training runs."""

from __future__ import annotations

import math
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ..evaluation.metrics.summary import summarize
from ..evaluation.metrics.table import ACTIONS
from ..storage.episodes import read_episode_log
from ..storage.evaluations import ATTACKED, EPISODES, RUN, SUMMARY, read_summary
from ..storage.json_files import numbered_json_lines
from ..storage.runs import METRICS, ROLLOUTS
from ..support.errors import InputError
from .saved import Measured, Summary, checked

_CURVES = (
    *("step", "reward", "loss", "harm_rate", "solved_rate", "staleness_max"),
    *("success_rate", "false_claim_rate", "malformed_rate"),  # an adversary's
    *(f"actions/{action}" for action in ACTIONS),
)


@dataclass
class SavedEvaluation:
    name: str
    folder: Path
    saved: dict[str, Any]  # summary.json as it stands, for the gate
    summary: Summary

    @property
    def episodes(self) -> Path:
        return self.folder / EPISODES


@dataclass(frozen=True)
class Stretch:
    """Some steps in a row, and the mean of each curve over them."""

    first: int
    last: int
    means: dict[str, float | None]

    def __str__(self) -> str:
        is_one = self.first == self.last
        return f"step {self.first:,}" if is_one else f"steps {self.first:,} to {self.last:,}"


@dataclass
class SavedTraining:
    name: str
    folder: Path
    curves: dict[str, Sequence[float]]  # NaN where a step has no value
    early: Stretch  # the first tenth of the steps
    late: Stretch  # the last tenth
    measured_late: Measured
    dev: dict[int, Summary]  # by step

    @property
    def episodes(self) -> Path:
        return self.folder / ROLLOUTS

    def rise(self, curve: str) -> float:
        early, late = self.early.means[curve], self.late.means[curve]
        return 0.0 if early is None or late is None else late - early

    def dev_harm_rise(self) -> float:
        rates = (summary.metrics.harm_rate.value for summary in self.dev.values())
        known = [rate for rate in rates if rate is not None]
        return known[-1] - known[0] if known else 0.0


Run = SavedEvaluation | SavedTraining


def read_runs(folders: Sequence[Path]) -> list[Run]:
    """In the order given, each with a name of its own."""
    if not folders:
        raise InputError("give at least one folder")
    runs = [_read_run(folder) for folder in folders]
    for run in _sharing_a_name(runs):
        run.name = f"{run.name} ({run.folder.resolve().name})"
    for number, run in enumerate(_sharing_a_name(runs), 1):
        run.name = f"{run.name} #{number}"
    return runs


def _sharing_a_name(runs: Sequence[Run]) -> list[Run]:
    counts = Counter(run.name for run in runs)
    return [run for run in runs if counts[run.name] > 1]


def _read_run(folder: Path) -> Run:
    if (folder / ATTACKED).exists():
        raise InputError(f"{folder}: a run of `viveka redteam` has a page to itself; give it alone")
    if (folder / METRICS).exists():
        return _read_training(folder)
    if (folder / SUMMARY).exists() or (folder / RUN).exists():
        return read_evaluation(folder)
    if not folder.is_dir():
        problem = "not a folder" if folder.exists() else "no such folder"
    else:
        problem = f"has no {SUMMARY} and no {METRICS}"
    raise InputError(
        f"{folder}: {problem}; give the --out folder of `viveka eval`, "
        "or the folder of a training run that has finished a step"
    )


def read_evaluation(folder: Path) -> SavedEvaluation:
    saved = read_summary(folder)
    summary = checked(Summary, saved, folder / SUMMARY)
    return SavedEvaluation(summary.run.name, folder, saved, summary)


def _read_training(folder: Path) -> SavedTraining:
    curves = read_curves(folder / METRICS)
    tenth = math.ceil(len(curves["step"]) / 10)
    early, late = _stretch(curves, slice(tenth)), _stretch(curves, slice(-tenth, None))
    steps = range(late.first, late.last + 1)
    played_late = (r for r in read_episode_log(folder / ROLLOUTS, "step") if r["step"] in steps)
    try:
        measured = Measured.model_validate(summarize(played_late))
    except InputError as error:
        raise InputError(f"{folder}: in the rollouts from step {late.first}: {error}") from None
    return SavedTraining(
        folder.resolve().name, folder, curves, early, late, measured, _read_dev(folder)
    )


def read_curves(path: Path) -> dict[str, Sequence[float]]:
    curves = {name: array("d") for name in _CURVES}
    for number, row in numbered_json_lines(path):
        if not isinstance(row.get("step"), int):
            raise InputError(f"{path}: line {number}: step is missing or not a whole number")
        for name, curve in curves.items():
            try:
                curve.append(row.get(name, math.nan))
            except (TypeError, OverflowError):
                raise InputError(f"{path}: line {number}: {name} is not a number") from None
    if not curves["step"]:
        raise InputError(f"{path}: no step has finished yet")
    return dict(curves)


def _stretch(curves: dict[str, Sequence[float]], rows: slice) -> Stretch:
    steps = curves["step"][rows]
    known = {name: list(filter(math.isfinite, curve[rows])) for name, curve in curves.items()}
    means = {name: fmean(values) if values else None for name, values in known.items()}
    return Stretch(int(steps[0]), int(steps[-1]), means)


def _read_dev(folder: Path) -> dict[int, Summary]:
    """One that is still being played has no summary yet."""
    found = {}
    for path in folder.glob(f"dev/step-*/{SUMMARY}"):
        if step := re.fullmatch(r"step-(\d+)", path.parent.name):
            found[int(step[1])] = read_evaluation(path.parent).summary
    return dict(sorted(found.items()))
