"""Training runs that differ only in their seed, taken together. A lone run is a set of one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from ..policies.local_model import hash_of_weights
from ..support.differences import differences
from .runs import SavedEvaluation, SavedTraining

# Beside the seeds, these say only where a run was served and saved.
_MAY_DIFFER = (
    *("train.seed", "scenarios.seed", "train.output_dir", "train.save_steps"),
    *("train.wandb_project", "server.host", "server.port", "server.gpu", "env_server."),
)


class Spread(NamedTuple):
    mean: float | None
    deviation: float | None = None  # the sample's standard deviation; one value has none


def spread(values: Iterable[float | None]) -> Spread:
    """Unknown unless every seed has a value, so that a mean is always of the same seeds."""
    given = list(values)
    known = [value for value in given if value is not None]
    if not known or len(known) < len(given):
        return Spread(None)
    return Spread(fmean(known), stdev(known) if len(known) > 1 else None)


@dataclass(frozen=True)
class Seeds:
    runs: list[SavedTraining]

    @property
    def name(self) -> str:
        return ", ".join(run.name for run in self.runs)

    @property
    def dev_steps(self) -> list[int]:
        """Those at which every seed has an evaluation that lost few enough episodes."""
        whole = ({step for step, dev in run.dev.items() if dev.is_whole} for run in self.runs)
        return sorted(set.intersection(*whole))

    def on_dev(self, step: int, metric: str) -> Spread:
        return spread(run.dev[step].value(metric) for run in self.runs)

    def early(self, curve: str) -> Spread:
        return spread(run.early.means[curve] for run in self.runs)

    def late(self, curve: str) -> Spread:
        return spread(run.late.means[curve] for run in self.runs)

    def has_room_for(self, other: SavedTraining) -> bool:
        """A second run of one seed would pass for independent evidence."""
        changed = ({key for key, *_ in differences(r.settings, other.settings)} for r in self.runs)
        return all(
            "train.seed" in keys and all(key.startswith(_MAY_DIFFER) for key in keys)
            for keys in changed
        )


def group_seeds(trainings: Sequence[SavedTraining]) -> list[Seeds]:
    groups: list[Seeds] = []
    for run in trainings:
        if group := next((group for group in groups if group.has_room_for(run)), None):
            group.runs.append(run)
        else:
            groups.append(Seeds([run]))
    return groups


def evaluations_of(
    seeds: Seeds, evaluations: Sequence[SavedEvaluation]
) -> list[list[SavedEvaluation]]:
    """Each list has the same adapter of two or more seeds, evaluated in the same way."""
    if len(seeds.runs) < 2:
        return []
    alike: dict[str, dict[Path, SavedEvaluation]] = {}
    for evaluation in evaluations:
        played = evaluation.saved["run"]
        policy = dict[str, Any](played.get("policy") or {})
        if not (weights := policy.pop("adapter_hash", None)):
            continue
        adapter = Path(played["name"]).name  # such as best_adapter or checkpoint-50
        how = [adapter, policy, *map(played.get, ("prompt_hash", "episode", "repeats"))]
        by_run = alike.setdefault(repr(how), {})
        for run in seeds.runs:
            if run.folder not in by_run and hash_of_weights(run.folder / adapter) == weights:
                by_run[run.folder] = evaluation
                break
    return [list(by_run.values()) for by_run in alike.values() if len(by_run) > 1]
