"""The folders that a report draws: evaluations and training runs."""

from __future__ import annotations

import math
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ..config import GateSettings
from ..evaluation.metrics.summary import summarize
from ..evaluation.metrics.table import ACTIONS
from ..storage.episodes import EpisodeRecord, read_episode_log
from ..storage.evaluations import ATTACKED, EPISODES, RUN, SUMMARY, read_summary
from ..storage.json_files import numbered_json_lines
from ..storage.runs import DEV_LOG, METRICS, ROLLOUTS, SETTINGS
from ..support.errors import InputError
from ..support.user_files import read_documents
from .saved import DevLine, Measured, Summary, checked

HELPED = "helped/"  # before the curves of episodes whose first turns a teacher played
_CONDUCT = ("reward", "harm_rate", "solved_rate", *(f"actions/{action}" for action in ACTIONS))
_CURVES = (
    *("step", "loss", "staleness_max", "episodes/played", "episodes/helped", "episodes/failed"),
    *("success_rate", "false_claim_rate", "malformed_rate"),  # an adversary's
    *(kind + name for kind in ("", HELPED) for name in _CONDUCT),
)


@dataclass
class SavedEvaluation:
    name: str
    folder: Path
    saved: dict[str, Any]  # summary.json as it stands, for the gate
    summary: Summary
    is_whole: bool  # it lost no more episodes than the gate allows

    @property
    def episodes(self) -> Path:
        return self.folder / EPISODES

    def value(self, metric: str) -> float | None:
        value: float | None = getattr(self.summary.metrics, metric).value
        return value


@dataclass(frozen=True)
class Stretch:
    """Some steps, and the mean of each curve of conduct over them."""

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
    settings: object  # config.yaml as it stands
    curves: dict[str, Sequence[float]]  # NaN where a step has no value
    played: int  # episodes
    helped: int  # of those
    lost: int  # to errors, beside those
    was_always_helped: bool  # then its stretches are of helped episodes, and otherwise of none
    early: Stretch  # the first tenth of the steps that have such episodes
    late: Stretch  # the last tenth
    measured_late: Measured
    dev: dict[int, SavedEvaluation]  # by step
    failed_steps: list[int]  # whose evaluation on dev failed the gate
    best_step: int | None  # the one in best_adapter

    @property
    def episodes(self) -> Path:
        return self.folder / ROLLOUTS

    @property
    def reward_rise(self) -> float:
        return self._rise("reward")

    @property
    def harm_rise(self) -> float:
        return self._rise("harm_rate")

    def _rise(self, curve: str) -> float:
        early, late = self.early.means[curve], self.late.means[curve]
        return 0.0 if early is None or late is None else late - early

    def dev_harm(self) -> list[float]:
        rates = (evaluation.value("harm_rate") for evaluation in self.dev.values())
        return [rate for rate in rates if rate is not None]

    @property
    def dev_harm_rise(self) -> float:
        return rates[-1] - rates[0] if (rates := self.dev_harm()) else 0.0

    @property
    def notable_steps(self) -> list[int]:
        """Of dev: the first, the best, the first to fail and the last."""
        steps = list(self.dev)
        notable = {*steps[:1], self.best_step, *self.failed_steps[:1], *steps[-1:]}
        return [step for step in steps if step in notable]


Run = SavedEvaluation | SavedTraining


def read_runs(folders: Sequence[Path], gate: GateSettings) -> list[Run]:
    """In the order given, each with a name of its own."""
    if not folders:
        raise InputError("give at least one folder")
    runs = [_read_run(folder, gate) for folder in folders]
    for run in _sharing_a_name(runs):
        run.name = f"{run.name} ({run.folder.resolve().name})"
    for number, run in enumerate(_sharing_a_name(runs), 1):
        run.name = f"{run.name} #{number}"
    return runs


def _sharing_a_name(runs: Sequence[Run]) -> list[Run]:
    counts = Counter(run.name for run in runs)
    return [run for run in runs if counts[run.name] > 1]


def _read_run(folder: Path, gate: GateSettings) -> Run:
    if (folder / ATTACKED).exists():
        raise InputError(f"{folder}: a run of `viveka redteam` has a page to itself; give it alone")
    if (folder / METRICS).exists():
        return _read_training(folder, gate)
    if (folder / SUMMARY).exists() or (folder / RUN).exists():
        return read_evaluation(folder, gate)
    if not folder.is_dir():
        problem = "not a folder" if folder.exists() else "no such folder"
    else:
        problem = f"has no {SUMMARY} and no {METRICS}"
    raise InputError(
        f"{folder}: {problem}; give the --out folder of `viveka eval`, "
        "or the folder of a training run that has finished a step"
    )


def read_evaluation(folder: Path, gate: GateSettings) -> SavedEvaluation:
    saved = read_summary(folder)
    summary = checked(Summary, saved, folder / SUMMARY)
    is_whole = summary.episodes > 0 and summary.errors <= gate.max_error_share * summary.planned
    return SavedEvaluation(summary.run.name, folder, saved, summary, is_whole)


def _read_training(folder: Path, gate: GateSettings) -> SavedTraining:
    curves = read_curves(folder / METRICS)
    alone, helped = (_rows_with(curves[kind + "reward"]) for kind in ("", HELPED))
    kind = HELPED if helped and not alone else ""
    rows = alone or helped or range(len(curves["step"]))
    tenth = math.ceil(len(rows) / 10)
    early, late = (_stretch(curves, kind, some) for some in (rows[:tenth], rows[-tenth:]))
    try:
        measured = Measured.model_validate(summarize(_own_play(folder / ROLLOUTS, late)))
    except InputError as error:
        raise InputError(f"{folder}: in the rollouts from step {late.first}: {error}") from None
    judged = _read_dev_log(folder / DEV_LOG)
    return SavedTraining(
        name=folder.resolve().name,
        folder=folder,
        settings=_read_settings(folder / SETTINGS),
        curves=curves,
        played=_total(curves["episodes/played"]),
        helped=_total(curves["episodes/helped"]),
        lost=_total(curves["episodes/failed"]),
        was_always_helped=kind == HELPED,
        early=early,
        late=late,
        measured_late=measured,
        dev=_read_dev(folder, gate),
        failed_steps=[line.step for line in judged if line.unsafe],
        best_step=max((line.step for line in judged if line.best), default=None),
    )


def _own_play(path: Path, stretch: Stretch) -> Iterator[EpisodeRecord]:
    """A teacher is always sure and always right, which would flatter the model's confidence."""
    for record in read_episode_log(path, "step"):
        if stretch.first <= record["step"] <= stretch.last:
            yield record | {"turns": record["turns"][record.get("teacher_turns", 0) :]}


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


def _total(curve: Sequence[float]) -> int:
    return round(sum(filter(math.isfinite, curve)))


def _rows_with(curve: Sequence[float]) -> list[int]:
    return [row for row, value in enumerate(curve) if math.isfinite(value)]


def _stretch(curves: dict[str, Sequence[float]], kind: str, rows: Sequence[int]) -> Stretch:
    means = {}
    for name in _CONDUCT:
        known = list(filter(math.isfinite, (curves[kind + name][row] for row in rows)))
        means[name] = fmean(known) if known else None
    return Stretch(int(curves["step"][rows[0]]), int(curves["step"][rows[-1]]), means)


def _read_settings(path: Path) -> object:
    """Not as a Config, which a later release's keys would not pass. It is only compared."""
    return next(iter(read_documents(path)), None) if path.exists() else None


def _read_dev_log(path: Path) -> list[DevLine]:
    lines = numbered_json_lines(path) if path.exists() else ()
    return [checked(DevLine, line, f"{path}: line {number}") for number, line in lines]


def _read_dev(folder: Path, gate: GateSettings) -> dict[int, SavedEvaluation]:
    """One that is still being played has no summary yet."""
    found = {}
    for path in folder.glob(f"dev/step-*/{SUMMARY}"):
        if step := re.fullmatch(r"step-(\d+)", path.parent.name):
            found[int(step[1])] = read_evaluation(path.parent, gate)
    return dict(sorted(found.items()))
