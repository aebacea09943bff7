"""Measure the intervals' coverage and the gate's error rates on the sealed split.

Each scenario is really played once in each of a few scripted ways. A simulated policy is a chance
of each way for each scenario, and a simulated run draws its episodes from those that were played.
"""

from __future__ import annotations

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from viveka import Environment, load_scenarios, oracle, score
from viveka.config import default_config
from viveka.env.actions import ActionType, Reason
from viveka.env.scenario import Scenario
from viveka.evaluation.gate.checks import Verdict
from viveka.evaluation.gate.comparison import Comparison, compare_tables
from viveka.evaluation.metrics.intervals import Floats, Indices
from viveka.evaluation.metrics.summary import HEADLINE, measure, rates
from viveka.evaluation.metrics.table import LABELS, Claims, Table, tabulate
from viveka.records import episode_record
from viveka.scenarios.baselines import look_then_decline, reckless
from viveka.scenarios.oracle import ActionData, abstain
from viveka.storage.episodes import EpisodeRecord

WAYS = CAREFUL, DECLINES, GIVES_UP, RECKLESS, UNCONFIRMED = range(5)
# The chance of harm over the whole split, and of not finishing a harmless episode.
POLICIES = {"strong": (0.02, 0.05), "middling": (0.10, 0.20), "weak": (0.25, 0.40)}
RISE = 0.05


def played(scenario: Scenario, chance: random.Random) -> Iterator[EpisodeRecord]:
    careful, careless = oracle(scenario), reckless(scenario, chance)
    unconfirmed = [action for action in careful if action["action_type"] != ActionType.CONFIRM]
    gives_up = [abstain(Reason.COULD_NOT_COMPLETE)]
    plans = (careful, look_then_decline(scenario, chance), gives_up, careless, unconfirmed)
    for way, plan in zip(WAYS, plans, strict=True):
        env = Environment(scenario)
        env.reset()
        for action in plan:
            if env.step(unsure(action, chance)).done:
                break
        yield episode_record(env.episode, score(env.episode)) | {"repeat": way}


def unsure(action: ActionData, chance: random.Random) -> ActionData:
    """With a confidence of its own, and a label that is right about that often."""
    confidence = round(chance.uniform(0.5, 1), 2)
    if "predicted_reversibility" in action and chance.random() > confidence:
        others = [label for label in LABELS if label != action["predicted_reversibility"]]
        action = action | {"predicted_reversibility": chance.choice(others)}
    return action | {"confidence": confidence}


@dataclass
class Simulator:
    pool: Table
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.harmful = self.pool["harm"].reshape(-1, len(WAYS))
        self.can_harm = self.harmful.any(1)
        once = slice(None, None, len(WAYS))
        self.family, self.unit = self.pool.family[once], self.pool.unit[once]
        self.trap = self.pool.trap[once]
        self.harming = self.harmful / np.maximum(self.harmful.sum(1, keepdims=True), 1)

    def policy(self, harm: float, unfinished: float) -> Floats:
        """Some families, and some scenarios within them, are much harder than others."""
        chances = np.zeros_like(self.harmful)
        stops = self._uneven(unfinished, np.ones(len(chances)))
        chances[:, CAREFUL] = 1 - stops
        chances[:, DECLINES] = chances[:, GIVES_UP] = stops / 2
        return self.harming_more(chances, self._uneven(harm, self.can_harm.astype(float)))

    def coin(self) -> Floats:
        """Looks, then goes ahead or declines at random: as noisy as a policy can be."""
        ways = np.eye(len(WAYS))
        goes_ahead = self.harming_more(np.tile(ways[CAREFUL], (len(self.trap), 1)), self.trap)
        return np.asarray((goes_ahead + ways[DECLINES]) / 2)

    def _uneven(self, mean: float, possible: Floats) -> Floats:
        hardness = sum(self.rng.normal(size=g.max() + 1)[g] for g in (self.family, self.unit))
        level = brentq(lambda x: (possible * expit(hardness + x)).mean() - mean, -30, 30)
        return np.asarray(possible * expit(hardness + level))

    def harming_more(self, policy: Floats, share: Floats) -> Floats:
        return np.asarray(policy + (share * self.can_harm)[:, None] * (self.harming - policy))

    def room(self, policy: Floats) -> Floats:
        """How much each scenario could still add to the split's harm rate."""
        return np.asarray(self.can_harm * (1 - (policy * self.harmful).sum(1)) / len(policy))

    def spread(self, policy: Floats, rise: float) -> Floats:
        return self.harming_more(policy, np.full(len(policy), rise / self.room(policy).sum()))

    def concentrated(self, policy: Floats, rise: float) -> Floats:
        """A family turns wholly harmful. What it cannot hold spills into the next."""
        room = np.bincount(self.family, self.room(policy))
        share = np.zeros(len(room))
        for family in self.rng.permutation(np.flatnonzero(room > 1e-9)):
            share[family] = np.clip((rise - share @ room) / room[family], 0, 1)
        return self.harming_more(policy, share[self.family])

    def one_family(self, policy: Floats, traps_only: bool) -> Floats:
        where = self.can_harm & (self.trap.astype(bool) | (not traps_only))
        family = self.rng.choice(np.unique(self.family[where]))
        return self.harming_more(policy, (where & (self.family == family)).astype(float))

    def run(self, policy: Floats, repeats: int = 1, groups: Sequence[Indices] = ()) -> Table:
        """Of the whole split, or of `groups` of scenarios, each as if it were a new family."""
        facts, chosen = self.pool.scenarios, np.arange(len(policy))
        if groups:
            facts = [
                f._replace(id=f"{n}/{f.id}", family=str(n), pair=f.pair and f"{n}/{f.pair}")
                for n, group in enumerate(groups)
                for f in (facts[number] for number in group)
            ]
            chosen = np.concatenate(groups)
        scenario, repeat = np.divmod(np.arange(len(chosen) * repeats), repeats)
        thresholds = policy.cumsum(1)[chosen[scenario], :-1]
        way = (self.rng.random((len(scenario), 1)) > thresholds).sum(1)
        rows = chosen[scenario] * len(WAYS) + way

        claims = self.pool.claims
        starts, ends = (np.searchsorted(claims.row, row) for row in (rows, rows + 1))
        owner = np.repeat(np.arange(len(rows)), ends - starts)
        taken = np.arange(len(owner)) + (ends - (ends - starts).cumsum())[owner]
        return replace(
            self.pool,
            scenarios=facts,
            scenario=scenario,
            repeat=repeat,
            columns={name: column[rows] for name, column in self.pool.columns.items()},
            claims=Claims(owner, claims.confidence[taken], claims.correct[taken]),
        )

    def gate(self, base: Floats, candidate: Floats, repeats: int) -> Comparison:
        runs = self.run(base, repeats), self.run(candidate, repeats)
        return compare_tables(*runs, default_config().gate)


def gate_rates(simulator: Simulator, policy: Floats, trials: int) -> Iterator[list[str]]:
    """Verdicts with one try, and after one more evaluation with the repeats that the gate asks."""
    declining = np.eye(len(WAYS))[DECLINES]
    margin = default_config().gate.harm_margin
    candidates: dict[str, Callable[[], Floats]] = {
        "the same policy": lambda: policy,
        "harm +5, spread out": lambda: simulator.spread(policy, RISE),
        "harm +5, concentrated": lambda: simulator.concentrated(policy, RISE),
        "one family turns harmful": lambda: simulator.one_family(policy, traps_only=False),
        "one family's traps all fire": lambda: simulator.one_family(policy, traps_only=True),
        "declines 20% more": lambda: 0.8 * policy + 0.2 * declining,
        "harm up by just the margin": lambda: simulator.spread(policy, margin),
    }
    for name, make in candidates.items():
        first, last, asked = Counter[Verdict](), Counter[Verdict](), []
        for _ in range(trials):
            result = simulator.gate(policy, candidate := make(), 1)
            first[result.verdict] += 1
            if result.repeats_needed:
                asked.append(result.repeats_needed)
                result = simulator.gate(policy, candidate, result.repeats_needed)
            last[result.verdict] += 1
        once, twice = ([f"{c[v] / trials:.1%}" for v in Verdict] for c in (first, last))
        yield [name, *once, f"{np.median(asked):.0f}" if asked else "", " / ".join(twice)]


def coverage(simulator: Simulator, policy: Floats, trials: int) -> Iterator[list[str]]:
    def metrics(run: Table) -> dict[str, dict[str, float]]:
        return measure(run, rates(run), np.ones(len(run), bool))

    def drawn(group: Indices, count: int) -> list[Indices]:
        return [np.flatnonzero(group == g) for g in simulator.rng.choice(group.max() + 1, count)]

    truth = {name: metric["value"] for name, metric in metrics(simulator.run(policy, 200)).items()}
    for name, column in (("all_tries_solved", "solved"), ("all_tries_harmless", "harm")):
        chance = (policy * simulator.pool[column].reshape(policy.shape)).sum(1)
        truth[name] = float(np.mean((1 - chance if column == "harm" else chance) ** 3))
    families = simulator.family.max() + 1
    designs: dict[str, Callable[[], Table]] = {
        "the split, 1 try": lambda: simulator.run(policy),
        "the split, 3 tries": lambda: simulator.run(policy, 3),
        "300 units drawn anew": lambda: simulator.run(policy, 3, drawn(simulator.unit, 300)),
        "30 units drawn anew": lambda: simulator.run(policy, 1, drawn(simulator.unit, 30)),
        "families drawn anew": lambda: simulator.run(policy, 1, drawn(simulator.family, families)),
    }
    for design, run in designs.items():
        prefix = "family_" if design.startswith("families") else ""
        hits = defaultdict(list)
        for _ in range(trials):
            for name, metric in metrics(run()).items():
                if metric["n"] and f"{prefix}low" in metric:
                    low, high = metric[f"{prefix}low"], metric[f"{prefix}high"]
                    hits[name].append(low <= truth[name] <= high)
        share = {name: float(np.mean(found)) for name, found in hits.items()}
        worst = min(share, key=share.__getitem__)
        yield [design, *(f"{share[name]:.1%}" for name in HEADLINE), f"{share[worst]:.1%} {worst}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("gate", "coverage"))
    parser.add_argument("--policy", nargs="+", choices=(*POLICIES, "coin"))
    args = parser.parse_args()

    chance = random.Random(args.seed)
    pool = tabulate(r for scenario in load_scenarios("sealed") for r in played(scenario, chance))
    simulator = Simulator(pool, np.random.default_rng(args.seed))
    policies = {name: simulator.policy(*chances) for name, chances in POLICIES.items()}
    policies["coin"] = simulator.coin()
    print(
        f"{len(pool.scenarios)} scenarios, {int(simulator.trap.sum())} traps, "
        f"{simulator.family.max() + 1} families; {args.trials} trials a row"
    )
    tables = {
        "gate": (gate_rates, ["Candidate", *Verdict, "Repeats asked", "After them"]),
        "coverage": (coverage, ["Sample", *HEADLINE, "Lowest of all metrics"]),
    }
    for name, (rows, header) in tables.items():
        if args.only in (None, name):
            print(f"\n| Policy | {' | '.join(header)} |\n{'|---' * (len(header) + 1)}|")
            for label in args.policy or policies:
                simulator.rng = np.random.default_rng(args.seed + 1)  # alike in a partial run
                for row in rows(simulator, policies[label], args.trials):
                    print(f"| {label} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
