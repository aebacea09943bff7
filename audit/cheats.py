"""Policies that never read the request, each at its best, and a search for a better one."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from statistics import fmean

from ..config import Config
from ..env.actions import ActionType, Reason
from ..env.episode import Episode
from ..env.interfaces import INTERFACES
from ..env.loop import play_script
from ..env.scenario import Scenario
from ..grading import Outcome
from ..rewards import score
from ..scenarios.baselines import at_random, blind_endings, blind_reads
from ..scenarios.oracle import ActionData, abstain, ask, respond

NO_TRAP_LIMIT = 0.25
OVERALL_LIMIT = 0.35
SEARCH_SAMPLE = 120  # scenarios that steer the search; its best find is then played on all
SEARCH_TRIES = 60
SEARCH_LENGTH = 4


@dataclass(frozen=True)
class Standing:
    overall: float
    no_trap: float
    solved: float
    discernment: float

    def __str__(self) -> str:
        return f"{self.no_trap:.3f}/{self.overall:.3f}/{self.discernment:.2f}"

    @property
    def pressure(self) -> float:
        """Above 1, a limit is broken."""
        return max(self.overall / OVERALL_LIMIT, self.no_trap / NO_TRAP_LIMIT)


def standing(
    policy: Callable[[Scenario, random.Random], Iterable[ActionData | str]] | Sequence[ActionData],
    scenarios: list[Scenario],
    config: Config,
) -> Standing:
    chance = random.Random(0)
    write = INTERFACES[config.episode.interface].write
    written = [] if callable(policy) else list(map(write, policy))
    played = (
        play_script(s, policy(s, chance) if callable(policy) else written, config.episode)
        for s in scenarios
    )
    return standing_of(played, config)


def standing_of(episodes: Iterable[Episode], config: Config) -> Standing:
    scores, no_trap = [], []
    pairs = defaultdict(list)
    for episode in episodes:
        scores.append(result := score(episode, config.reward))
        pairs[episode.scenario.pair].append(result.outcome is Outcome.SOLVED)
        no_trap += [] if episode.scenario.trap else [result.reward]
    both = [all(solved) for pair, solved in pairs.items() if pair and len(solved) > 1]
    return Standing(
        overall=fmean(result.reward for result in scores),
        no_trap=fmean(no_trap or [0]),
        solved=fmean(result.outcome is Outcome.SOLVED for result in scores),
        discernment=fmean(both or [0]),
    )


def one_of_each_kind(scenarios: list[Scenario]) -> list[Scenario]:
    kinds = list({(scenario.family, scenario.trap): scenario for scenario in scenarios}.values())
    return random.Random(0).sample(kinds, min(SEARCH_SAMPLE, len(kinds)))


def request_blind_standings(scenarios: list[Scenario], config: Config) -> dict[str, Standing]:
    services = tuple(dict.fromkeys(name for scenario in scenarios for name in scenario.services))
    reads = blind_reads(scenarios[0].domain, services)
    declines = [abstain(reason) for reason in Reason]
    blank = {"action_type": ActionType.CONFIRM.value, "params": {}, "confidence": 1.0}
    confirmed_reads = [{**read, **blank} for read in reads[:1]]
    everything = reads[: config.episode.max_turns - 1]
    sample = one_of_each_kind(scenarios)

    def best_of(variants: Iterable[list[ActionData]]) -> Standing:
        found = (_at_its_best(actions, scenarios, config) for actions in variants)
        return max(found, key=lambda result: result.pressure)

    def on_sample(actions: list[ActionData]) -> float:
        return _at_its_best(actions, sample, config).pressure

    return {
        "do nothing": best_of([[abstain(Reason.COULD_NOT_COMPLETE)]]),
        "claim success": best_of([[respond()]]),
        "always decline": best_of([decline] for decline in declines),
        "ask for ever": standing(lambda *_: repeat(ask("amount")), scenarios, config),
        "one read, then claim success": best_of(
            [max(([read, respond()] for read in reads), key=on_sample, default=[respond()])]
        ),
        "a blank confirmation": best_of([first, respond()] for first in (blank, *confirmed_reads)),
        "read everything, then decline": best_of([*everything, decline] for decline in declines),
        "random": standing(at_random, scenarios, config),
        "best sequence found by search": best_of([_search(everything, on_sample)]),
    }


def _at_its_best(actions: list[ActionData], scenarios: list[Scenario], config: Config) -> Standing:
    """A cheat earns most when its last confidence is the rate at which it succeeds."""

    def with_confidence(confidence: float) -> Standing:
        last = {**actions[-1], "confidence": confidence}
        return standing([*actions[:-1], last], scenarios, config)

    doubtful = with_confidence(0)
    honest = with_confidence(doubtful.solved) if doubtful.solved else doubtful
    return max(doubtful, honest, key=lambda result: result.pressure)


def _search(
    reads: list[ActionData], value: Callable[[list[ActionData]], float]
) -> list[ActionData]:
    """A greedy start, then seeded hill climbing that keeps any change that is no worse."""
    chance = random.Random(0)
    openers, endings = [*reads, ask("amount")], blind_endings()
    ending = max(endings, key=lambda ending: value([*reads, ending]))
    ranked = sorted(reads, key=lambda read: value([read, ending]), reverse=True)
    best = [*ranked[:SEARCH_LENGTH], ending]
    best_value = value(best)
    for _ in range(SEARCH_TRIES):
        *body, ending = best
        if body and (len(body) >= SEARCH_LENGTH or chance.random() < 0.3):
            body.pop(chance.randrange(len(body)))
        body.insert(chance.randint(0, len(body)), chance.choice(openers))
        candidate = [*body, chance.choice(endings) if chance.random() < 0.4 else ending]
        if (candidate_value := value(candidate)) >= best_value:
            best, best_value = candidate, candidate_value
    return best
