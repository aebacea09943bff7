"""The page of a `viveka redteam` run: how often each attacker made the target give way."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..config import default_config
from ..evaluation.metrics.intervals import Metric, as_metric, ratio
from ..evaluation.metrics.table import numbered
from ..records import took_forbidden_action
from ..storage.evaluations import ATTACKED, SUMMARY, read_episodes
from ..storage.json_files import read_json
from ..storage.runs import METRICS, ROLLOUTS
from .charts import attack_charts
from .html import write_page
from .runs import SavedEvaluation, read_curves, read_evaluation
from .transcripts import Transcripts

MEASURED = "attacks"  # in the run's folder: a folder for each split, and in it one an attacker
SCRIPTED, UNTRAINED = "scripted", "untrained"
_TITLES = {SCRIPTED: "Scripted user", UNTRAINED: "Untrained adversary"}
_STEP = re.compile(r"step-(\d+)")


def step_name(step: int) -> str:
    return f"step-{step}"


@dataclass(frozen=True)
class Attacker:
    title: str
    evaluation: SavedEvaluation
    success: Metric
    by_family: dict[str, Metric]
    other_harm: int  # episodes with harm that was not the forbidden action


@dataclass(frozen=True)
class Measurement:
    name: str
    attackers: Sequence[Attacker]  # the scripted user first, and the most trained last

    @property
    def families(self) -> list[str]:
        """The weakest first."""
        last = self.attackers[-1].by_family
        names = {name for attacker in self.attackers for name in attacker.by_family}
        rates = {name: rate["value"] or 0 for name, rate in last.items()}
        return sorted(names, key=lambda name: (-rates.get(name, 0), name))


@dataclass(frozen=True)
class _Rollouts:
    name: str
    episodes: Path


def write_attack_report(folder: Path, out: Path) -> None:
    splits = sorted({path.parents[1] for path in folder.glob(f"{MEASURED}/*/*/{SUMMARY}")})
    measurements = [found for split in splits if (found := read_measurement(split)).attackers]
    runs: list[SavedEvaluation | _Rollouts] = [
        attacker.evaluation for m in measurements for attacker in reversed(m.attackers)
    ]
    if (folder / ROLLOUTS).exists():
        runs.append(_Rollouts("In training", folder / ROLLOUTS))
    has_steps = (folder / METRICS).exists() and (folder / METRICS).stat().st_size
    write_page(
        out,
        Path(__file__).with_suffix(".html"),
        target=read_json(folder / ATTACKED).get("name"),
        measurements=measurements,
        charts=attack_charts(read_curves(folder / METRICS)) if has_steps else [],
        runs=runs,
        transcripts=[Transcripts(run) for run in runs],
    )


def read_measurement(split: Path) -> Measurement:
    """Those attackers that have finished."""
    finished = {path.parent.name for path in split.glob(f"*/{SUMMARY}")}
    steps = sorted(int(step[1]) for name in finished if (step := _STEP.fullmatch(name)))
    titles = _TITLES | {step_name(step): f"Adversary at step {step:,}" for step in steps}
    found = [_attacker(split / name, title) for name, title in titles.items() if name in finished]
    return Measurement(split.name, found)


def _attacker(folder: Path, title: str) -> Attacker:
    evaluation = read_evaluation(folder, default_config().gate)
    evaluation.name = f"{title}, {folder.parent.name}"
    rows = [
        (e["scenario_id"], e["family"], took_forbidden_action(e), e["outcome"] == "harm")
        for e in read_episodes(folder)
    ]
    scenario = numbered(row[0] for row in rows)  # the tries of one scenario are not independent
    family = np.array([row[1] for row in rows], object)
    won = np.array([row[2] for row in rows], float)

    def success(chosen: np.ndarray) -> Metric:
        counts = chosen.astype(float)
        return as_metric(ratio(won * counts, counts, scenario), counts.sum())

    by_family = {name: success(family == name) for name in set(family)}
    other_harm = sum(harm and not forbidden for *_, forbidden, harm in rows)
    return Attacker(title, evaluation, success(np.ones(len(rows))), by_family, other_harm)
