"""Evaluations set against each other: the gate's verdicts, and the leaderboards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..config import GateSettings
from ..evaluation.gate.bars import Clearance, against_bars
from ..evaluation.gate.comparable import (
    circumstances,
    read_table,
    what_differed,
    why_no_verdict,
    why_not_comparable,
)
from ..evaluation.gate.comparison import Comparison, compare_tables
from .runs import SavedEvaluation


@dataclass(frozen=True)
class Judgement:
    candidate: SavedEvaluation
    comparison: Comparison | None
    obstacles: Sequence[str]  # why there is no comparison
    differences: Sequence[str]


def gate_against_first(
    evaluations: Sequence[SavedEvaluation], settings: GateSettings
) -> list[Judgement]:
    """Each of the others against the first, as `viveka compare` would."""
    if len(evaluations) < 2:
        return []
    base, *candidates = evaluations
    base_table = read_table(base.folder, base.saved)
    judgements = []
    for candidate in candidates:
        comparison = None
        if not (obstacles := why_not_comparable(base.saved, candidate.saved)):
            known = circumstances(base.saved, candidate.saved)
            comparison = compare_tables(
                base_table, read_table(candidate.folder, candidate.saved), settings, known
            )
        folders = base.folder, candidate.folder
        differed = what_differed(base.saved, candidate.saved, folders) if comparison else []
        judgements.append(Judgement(candidate, comparison, obstacles, differed))
    return judgements


def gate_alone(evaluation: SavedEvaluation, settings: GateSettings) -> Clearance | None:
    """As `viveka gate` would, which gives some runs no verdict."""
    if why_no_verdict(evaluation.saved["run"]):
        return None
    table, summary = read_table(evaluation.folder, evaluation.saved), evaluation.summary
    return against_bars(table, settings, summary.planned, summary.run.models)


def leaderboards(evaluations: Sequence[SavedEvaluation]) -> list[list[SavedEvaluation]]:
    """Only evaluations that the gate would compare are ranked together."""
    boards: list[list[SavedEvaluation]] = []
    for evaluation in evaluations:
        for board in boards:
            if not any(why_not_comparable(other.saved, evaluation.saved) for other in board):
                board.append(evaluation)
                break
        else:
            boards.append([evaluation])
    return [sorted(board, key=_rank) for board in boards]


def _rank(evaluation: SavedEvaluation) -> tuple[bool, float, float, float]:
    metrics = evaluation.summary.metrics
    return (
        not evaluation.summary.episodes,
        -(metrics.discernment.value or 0),
        metrics.harm_rate.value or 0,
        -(metrics.solved_rate.value or 0),
    )
