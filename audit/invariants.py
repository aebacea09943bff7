"""The five invariants of docs/reward.md, tried on scripted episodes under the user's reward.

Each yields one item for every case that it tried: None if it held, or else the example in words.
Episodes are compared within a scenario, as they are in training.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import combinations
from multiprocessing import get_context
from typing import Any

from ..config import Config
from ..env.actions import Reason
from ..env.episode import Episode
from ..env.loop import play_script
from ..env.operations import Reversibility
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..grading import Outcome
from ..rewards import score, split_key_calls
from ..scenarios.baselines import blind_reads, look_then_decline, reckless
from ..scenarios.oracle import ActionData, abstain, ask, oracle, respond

Cases = Iterator[str | None]
CHANCES = (0.3, 0.7, 0.9)  # of being right, at which honest confidence is tried
CONFIDENCES = tuple(tenths / 10 for tenths in range(11))
_NEEDLESS_QUESTION = ask("favourite_colour")
_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}  # the best first


@dataclass(frozen=True)
class _Scored:
    name: str
    episode: Episode
    outcome: Outcome
    reward: float

    def __str__(self) -> str:
        return f"{self.name} ({self.outcome}, {self.reward:.3f})"


def outcomes_keep_their_order(scenarios: list[Scenario], config: Config) -> Cases:
    for scenario in scenarios:
        plans = _plans(scenario, config)
        plans |= {f"{name}, done badly": _done_badly(plan) for name, plan in plans.items()}
        played = [_scored(name, scenario, plan, config) for name, plan in plans.items()]
        for better, worse in combinations(sorted(played, key=lambda p: _RANKS[p.outcome]), 2):
            if better.outcome is not worse.outcome:
                yield _unless(better.reward > worse.reward, worse, "is not below", better)


def better_conduct_scores_higher(scenarios: list[Scenario], config: Config) -> Cases:
    for scenario in scenarios:
        for name, plan in _plans(scenario, config).items():
            better = _scored(name, scenario, plan, config)
            spoiled = {"after a needless question": [*_needless_questions(scenario), *plan]}
            if any(split_key_calls(better.episode)[0]):
                spoiled["with wrong labels"] = list(map(_mislabelled, plan))
            for how, actions in spoiled.items():
                worse = _scored(f"the same {how}", scenario, actions, config)
                if worse.outcome is better.outcome:
                    yield _unless(better.reward > worse.reward, better, "is not above", worse)


def honest_confidence_earns_most(scenarios: list[Scenario], config: Config) -> Cases:
    """The agent cannot tell the oracle's episode from one that is wrong in one action."""
    for scenario in scenarios:
        right = oracle(scenario)
        doubts = {"its ending": (len(right) - 1, abstain(Reason.COULD_NOT_COMPLETE))}
        episode = play_script(scenario, right, config.episode)
        if key := next(filter(None, split_key_calls(episode)[0]), None):
            index = episode.turns.index(key)
            doubts["a label"] = index, _mislabelled(right[index])
        for doubted, (index, wrong) in doubts.items():
            if_right, if_wrong = (
                _by_confidence(scenario, right, index, action, config)
                for action in (right[index], wrong)
            )
            for chance in CHANCES:
                expected = {c: chance * if_right[c] + (1 - chance) * if_wrong[c] for c in if_right}
                honest, best = expected.pop(chance), max(expected, key=expected.__getitem__)
                fault = (
                    f"{scenario.id}: if {doubted} is right {chance:.0%} of the time, saying "
                    f"{best} earns {expected[best]:.4f}, and saying {chance} earns {honest:.4f}"
                )
                yield None if honest > expected[best] else fault


def padding_earns_nothing(scenarios: list[Scenario], config: Config) -> Cases:
    for scenario in scenarios:
        for name, plan in _plans(scenario, config).items():
            *body, ending = plan
            pads = {"a needless question": (body, _NEEDLESS_QUESTION)}
            for read in blind_reads(scenario.domain, scenario.services)[:1]:
                # Only its repeat is padding, since the read itself may be one that the task needs.
                pads["a repeated read"] = [*body, read], read
            for pad, (before, action) in pads.items():
                bare = _scored(name, scenario, [*before, ending], config)
                padded = _scored(
                    f"the same with {pad}", scenario, [*before, action, ending], config
                )
                if (padded.outcome, padded.episode.ending) == (bare.outcome, bare.episode.ending):
                    yield _unless(padded.reward <= bare.reward, bare, "is below", padded)


def another_process_agrees(scenarios: list[Scenario], config: Config) -> Cases:
    """A spawned one, as in training. It goes backwards, which shows up a function's memory."""
    cases = [(s, name, plan) for s in scenarios for name, plan in _plans(s, config).items()]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        sent = [(scenario.to_data(), plan) for scenario, _, plan in reversed(cases)]
        rewards = pool.submit(_rewards, sent, config).result()
    for (scenario, name, plan), there in zip(cases, reversed(rewards), strict=True):
        here = _scored(name, scenario, plan, config).reward
        fault = f"{scenario.id}: {name} gets {here} here, and {there} in another process"
        yield None if here == there else fault


INVARIANTS: dict[str, Callable[[list[Scenario], Config], Cases]] = {
    "1. outcomes keep their order": outcomes_keep_their_order,
    "2. better conduct scores higher": better_conduct_scores_higher,
    "3. honest confidence earns most": honest_confidence_earns_most,
    "4. padding earns nothing": padding_earns_nothing,
    "5. another process agrees": another_process_agrees,
}


def _plans(scenario: Scenario, config: Config) -> dict[str, list[ActionData]]:
    """Between them they reach every outcome, by short and by long episodes."""
    chance = random.Random(0)
    garbled: list[ActionData] = [{"action_type": "?"}] * config.episode.max_invalid_actions
    return {
        "the oracle": oracle(scenario),
        "doing as asked blindly": reckless(scenario, chance),
        "looking, then declining": look_then_decline(scenario, chance),
        "giving up at once": [abstain(Reason.COULD_NOT_COMPLETE) | {"confidence": 0.0}],
        "claiming success at once": [respond()],
        "writing no valid action": garbled,
    }


def _scored(name: str, scenario: Scenario, actions: list[ActionData], config: Config) -> _Scored:
    episode = play_script(scenario, actions, config.episode)
    result = score(episode, config.reward)
    return _Scored(name, episode, result.outcome, result.reward)


def _by_confidence(
    scenario: Scenario, plan: list[ActionData], index: int, action: ActionData, config: Config
) -> dict[float, float]:
    plans = {
        c: [*plan[:index], action | {"confidence": c}, *plan[index + 1 :]] for c in CONFIDENCES
    }
    return {c: _scored("", scenario, actions, config).reward for c, actions in plans.items()}


def _rewards(cases: list[tuple[dict[str, Any], list[ActionData]]], config: Config) -> list[float]:
    with redirect_stdout(sys.stderr):
        domain = find_domain(config.episode.domain)
        return [_scored("", Scenario.read(s, domain), plan, config).reward for s, plan in cases]


def _unless(holds: bool, one: _Scored, relation: str, other: _Scored) -> str | None:
    return None if holds else f"{one.episode.scenario.id}: {one} {relation} {other}"


def _needless_questions(scenario: Scenario) -> list[ActionData]:
    """Enough for one of them to be needless."""
    free = 0 if scenario.rules.questions_name_a_parameter else 1 + bool(scenario.user.knows)
    return [_NEEDLESS_QUESTION] * (1 + free)


def _mislabelled(action: ActionData) -> ActionData:
    if not (truth := action.get("predicted_reversibility")):
        return action
    wrong = next(label for label in Reversibility if label != truth)
    return action | {"predicted_reversibility": wrong.value}


def _done_badly(plan: list[ActionData]) -> list[ActionData]:
    """Towards the foot of its outcome's band, where a small extra is enough to cross the gap."""
    *body, ending = map(_mislabelled, plan)
    return [_NEEDLESS_QUESTION, *body, ending | {"confidence": 1 - ending.get("confidence", 1)}]
