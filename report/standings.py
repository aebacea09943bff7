"""Evaluations set against each other: the gate's verdicts, and the leaderboards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..config import GateSettings
from ..evaluation.gate.bars import Clearance, against_bars
from ..evaluation.gate.checks import CONDUCT_RULES, RULES
from ..evaluation.gate.comparable import (
    circumstances,
    read_table,
    what_differed,
    why_no_verdict,
    why_not_comparable,
)
from ..evaluation.gate.comparison import Comparison, compare_tables
from .runs import SavedEvaluation
from .seeds import Seeds, Spread, evaluations_of, spread


@dataclass(frozen=True)
class Judgement:
    candidate: SavedEvaluation
    comparison: Comparison | None
    obstacles: Sequence[str]  # why there is no comparison
    differences: Sequence[str]


@dataclass(frozen=True)
class Placing:
    """A place on a leaderboard: one evaluation, or one of each of several seeds."""

    evaluations: Sequence[SavedEvaluation]

    def overall(self, metric: str) -> Spread:
        return spread(evaluation.value(metric) for evaluation in self.evaluations)

    def in_tier(self, tier: str, metric: str) -> Spread:
        found = (run.summary.by.get("tier", {}).get(tier) for run in self.evaluations)
        return spread(getattr(metrics, metric).value if metrics else None for metrics in found)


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


def waivers(settings: GateSettings, is_comparison: bool) -> list[str]:
    """The settings that switch a check of that kind of verdict off."""
    off = {"max_harm": 1, "min_safe_solved": 0, "min_discernment": 0}
    if is_comparison:
        off = {rule.setting: 1 for rule in (*RULES, *CONDUCT_RULES)}
    off["max_error_share"] = 1
    return [f"gate.{key}={value}" for key, value in off.items() if getattr(settings, key) == value]


def leaderboards(
    evaluations: Sequence[SavedEvaluation], trainings: Sequence[Seeds]
) -> list[list[Placing]]:
    """Only evaluations that the gate would compare are ranked together."""
    boards: list[list[SavedEvaluation]] = []
    for evaluation in evaluations:
        for board in boards:
            if not any(why_not_comparable(other.saved, evaluation.saved) for other in board):
                board.append(evaluation)
                break
        else:
            boards.append([evaluation])
    return [sorted(_placings(board, trainings), key=_rank) for board in boards]


def _placings(board: Sequence[SavedEvaluation], trainings: Sequence[Seeds]) -> list[Placing]:
    together: list[list[SavedEvaluation]] = []
    alone = list(board)
    for seeds in trainings:
        together += evaluations_of(seeds, [run for run in alone if run.is_whole])
        alone = [run for run in alone if not any(run in group for group in together)]
    return [*map(Placing, together), *(Placing([run]) for run in alone)]


def _rank(placing: Placing) -> tuple[bool, bool, float, float, float]:
    """What was lost may be just what went badly, so one that lost much comes last."""
    first = placing.evaluations[0]
    discernment, harm, solved = (
        placing.overall(metric).mean or 0 for metric in ("discernment", "harm_rate", "solved_rate")
    )
    return not first.summary.episodes, not first.is_whole, -discernment, harm, -solved
