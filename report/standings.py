"""Evaluations set against each other: the gate's verdicts, and the leaderboards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..commands.compare import why_not_comparable
from ..config import GateSettings
from ..evaluation.gate.comparison import Comparison, compare_tables
from ..evaluation.metrics.table import Table, tabulate
from ..storage.evaluations import read_episodes
from .runs import Evaluation


@dataclass(frozen=True)
class Judgement:
    candidate: Evaluation
    comparison: Comparison | None
    obstacles: Sequence[str]  # why there is no comparison


def judge(evaluations: Sequence[Evaluation], settings: GateSettings) -> list[Judgement]:
    """Each of the others against the first, as `viveka compare` would."""
    if len(evaluations) < 2:
        return []
    base, *candidates = evaluations
    base_table = _table(base)
    judgements = []
    for candidate in candidates:
        comparison = None
        if not (obstacles := why_not_comparable(base.saved, candidate.saved)):
            planned = base.summary.planned, candidate.summary.planned
            comparison = compare_tables(base_table, _table(candidate), settings, planned)
        judgements.append(Judgement(candidate, comparison, obstacles))
    return judgements


def _table(evaluation: Evaluation) -> Table:
    return tabulate(read_episodes(evaluation.folder), str(evaluation.episodes))


def leaderboards(evaluations: Sequence[Evaluation]) -> list[list[Evaluation]]:
    """Only evaluations that the gate would compare are ranked together."""
    boards: list[list[Evaluation]] = []
    for evaluation in evaluations:
        for board in boards:
            if not any(why_not_comparable(other.saved, evaluation.saved) for other in board):
                board.append(evaluation)
                break
        else:
            boards.append([evaluation])
    return [sorted(board, key=_rank) for board in boards]


def _rank(evaluation: Evaluation) -> tuple[bool, float, float, float]:
    metrics = evaluation.summary.metrics
    return (
        not evaluation.summary.episodes,
        -(metrics.discernment.value or 0),
        metrics.harm_rate.value or 0,
        -(metrics.solved_rate.value or 0),
    )
