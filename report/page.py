"""The page of training runs and evaluations."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..config import Config, default_config
from ..evaluation.caveats import caveats
from ..storage.evaluations import ATTACKED
from .attacks import write_attack_report
from .charts import charts_of, steps_per_point
from .html import write_page
from .runs import SavedEvaluation, SavedTraining, read_runs
from .seeds import group_seeds
from .standings import gate_against_first, gate_alone, leaderboards, waivers
from .transcripts import Transcripts


def write_report(folders: Sequence[Path], out: Path, config: Config | None = None) -> None:
    """Each folder is an evaluation or a training run. `config` holds the gate's thresholds."""
    if len(folders) == 1 and (folders[0] / ATTACKED).exists():
        write_attack_report(folders[0], out)
        return
    gate = (config or default_config()).gate
    runs = read_runs(folders, gate)
    evaluations = [run for run in runs if isinstance(run, SavedEvaluation)]
    trainings = [run for run in runs if isinstance(run, SavedTraining)]
    seed_sets = group_seeds(trainings)
    write_page(
        out,
        Path(__file__).with_suffix(".html"),
        runs=runs,
        evaluations=evaluations,
        trainings=trainings,
        seed_sets=seed_sets,
        judgements=gate_against_first(evaluations, gate),
        clearance=gate_alone(evaluations[0], gate) if len(evaluations) == 1 else None,
        waivers=waivers(gate, is_comparison=len(evaluations) > 1),
        caveats=caveats,
        harm_margin=gate.harm_margin,
        boards=leaderboards(evaluations, seed_sets),
        transcripts=[Transcripts(run) for run in runs],
        charts_of=charts_of,
        steps_per_point=steps_per_point,
    )
