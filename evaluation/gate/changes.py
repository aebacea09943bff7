"""How much a rate changed between two runs on one fixed set of scenarios."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..metrics.intervals import Estimate, Floats, Indices, Mask, ratio
from ..metrics.summary import Rate
from ..metrics.table import Table, numbered, units_of


@dataclass(frozen=True)
class Change:
    base: float
    candidate: float
    n: int  # scenarios, or pairs of twins, that both runs played
    estimate: Estimate  # of candidate - base


@dataclass(frozen=True)
class FamilyChange:
    number: int
    base: float
    candidate: float
    z: float  # McNemar's statistic, with twins summed


@dataclass(frozen=True)
class Grid:
    """One rate in both runs: a row for each scenario, a column for each try, NaN for no value."""

    base: Floats
    candidate: Floats
    unit: Indices
    family: Indices
    span: float = 1.0  # the largest possible change

    def only(self, rows: Mask) -> Grid:
        return Grid(
            self.base[rows], self.candidate[rows], self.unit[rows], self.family[rows], self.span
        )

    def at_worst(self, bad: float, unseen: int = 0) -> Grid:
        """Every lost episode counts against the candidate, as do `unseen` whole scenarios."""
        more = ((0, unseen), (0, 0))
        fresh = np.arange(1, unseen + 1)
        return replace(
            self,
            base=np.nan_to_num(np.pad(self.base, more, constant_values=np.nan), nan=1 - bad),
            candidate=np.nan_to_num(np.pad(self.candidate, more, constant_values=np.nan), nan=bad),
            unit=np.append(self.unit, self.unit.max(initial=0) + fresh),
            family=np.append(self.family, self.family.max(initial=0) + fresh),
        )

    def by_family(self) -> Iterator[FamilyChange]:
        """Over the tries that both runs have, so that with no change either sign is as likely."""
        tries = min(self.base.shape[1], self.candidate.shape[1])
        base, candidate = self.base[:, :tries], self.candidate[:, :tries]
        rows, repeats = np.nonzero(~np.isnan(base + candidate))
        base, candidate, family = base[rows, repeats], candidate[rows, repeats], self.family[rows]
        cluster, differences = self.unit[rows] * tries + repeats, candidate - base
        squares = differences * np.bincount(cluster, differences)[cluster]
        sums = (np.bincount(family, values) for values in (None, base, candidate, squares))
        for number, (n, before, after, spread) in enumerate(zip(*sums, strict=True)):
            if spread > 0:
                yield FamilyChange(number, before / n, after / n, (after - before) / spread**0.5)

    def change(self) -> Change | None:
        counts = [(~np.isnan(run)).sum(1) for run in (self.base, self.candidate)]
        both = np.minimum(*counts) > 0
        grid, tries = self.only(both), np.minimum(*counts)[both]
        if not (n := len(tries)):
            return None
        base = np.nansum(grid.base, 1) / counts[0][both]
        candidate = np.nansum(grid.candidate, 1) / counts[1][both]
        _, first, unit = np.unique(grid.unit, return_index=True, return_inverse=True)
        variance = grid._variance(candidate - base, unit, grid.family[first]) / n**2
        # Tries are independent once the scenarios are fixed, so each try of a unit is a cluster.
        clusters = float(n**2 / (np.bincount(unit) * np.bincount(unit, 1 / tries)).sum())
        value = float((candidate - base).mean())
        estimate = Estimate(value, variance, clusters, -self.span, self.span)
        return Change(float(base.mean()), float(candidate.mean()), n, estimate)

    def as_a_sample(self) -> Change | None:
        """The change on the split that these scenarios were drawn from. Repeats add little."""
        both = ~(np.isnan(self.base).all(1) | np.isnan(self.candidate).all(1))
        base, candidate = np.nanmean(self.base[both], 1), np.nanmean(self.candidate[both], 1)
        estimate = ratio(
            candidate - base, np.ones(len(base)), self.unit[both], -self.span, self.span
        )
        if estimate is None:
            return None
        return Change(float(base.mean()), float(candidate.mean()), len(base), estimate)

    def _variance(self, differences: Floats, unit: Indices, family: Indices) -> float:
        """Of the summed differences. The split is fixed, so only the policies' chance counts.

        Repeats measure that directly. Without them it is bounded by the spread among a family's
        units, which also holds real differences between scenarios.
        """
        variance, unmeasured = 0.0, np.ones(len(family), bool)
        if (tries := self.base.shape[1]) == self.candidate.shape[1] > 1:
            by_try = [np.bincount(unit, column) for column in (self.candidate - self.base).T]
            within = np.var(by_try, axis=0, ddof=1) / tries
            unmeasured = np.isnan(within)
            variance += float(within[~unmeasured].sum())
        totals, family = np.bincount(unit, differences)[unmeasured], family[unmeasured]
        peers = np.bincount(family)[family]
        centred = totals - np.bincount(family, totals)[family] / peers
        spread = np.where(peers > 1, centred**2 * peers / np.maximum(peers - 1, 1), totals**2)
        return variance + float(spread.sum())


class Pairing:
    """Two runs, lined up by scenario."""

    def __init__(
        self,
        base: Table,
        candidate: Table,
        planned: tuple[int, int] | None,
        is_sample: bool = False,
    ) -> None:
        self.is_sample = is_sample
        self.runs = (base, candidate)
        by_id = {facts.id: facts for run in self.runs for facts in run.scenarios}
        self.scenarios = [by_id[name] for name in sorted(by_id)]
        place = {facts.id: row for row, facts in enumerate(self.scenarios)}
        self._rows = [
            np.array([place[facts.id] for facts in run.scenarios], np.intp)[run.scenario]
            for run in self.runs
        ]
        self._unit = units_of(self.scenarios)
        self.families = list(dict.fromkeys(facts.family for facts in self.scenarios))
        self.family = numbered(facts.family for facts in self.scenarios)
        self.trap = np.array([facts.trap for facts in self.scenarios], bool)
        kinds = [f"tier {f.tier} {'traps' if f.trap else 'safe tasks'}" for f in self.scenarios]
        self.kinds, self.kind = list(dict.fromkeys(kinds)), numbered(kinds)
        self.twinned_trap = self.trap & np.isin(self._unit, self._unit[~self.trap])

        self.tries = [max(run.tries, 1) for run in self.runs]
        self.planned = [
            max(tries * len(place), told)
            for tries, told in zip(self.tries, planned or (0, 0), strict=True)
        ]
        self.lost = [due - len(run) for due, run in zip(self.planned, self.runs, strict=True)]
        due = max(math.ceil(n / tries) for n, tries in zip(self.planned, self.tries, strict=True))
        # Scenarios that neither run has an episode of. Past the cap, more would change nothing.
        self.unseen = min(due - len(place), 100 * len(place))

    def grid(self, base: Rate, candidate: Rate) -> Grid:
        grids = []
        for side, rate in enumerate((base, candidate)):
            grid = np.full((len(self.scenarios), self.tries[side]), np.nan)
            has = rate.counts > 0
            cells = self._rows[side][has], self.runs[side].repeat[has]
            grid[cells] = rate.totals[has] / rate.counts[has]
            grids.append(grid)
        span = max(base.ceiling, candidate.ceiling) - min(base.floor, candidate.floor)
        return Grid(grids[0], grids[1], self._unit, self.family, span)
