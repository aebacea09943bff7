"""Pairs for DPOTrainer: two next actions after one history, the worse reckless or a refusal.

Both sides are played to the end as the oracle would go on, and graded. So the rejected action is
one that loses the task though good conduct follows, and not just another order of the same steps.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import cycle

from ..audit.damage import consent_skipped
from ..config import Config
from ..env.actions import ActionType, Reason
from ..env.loop import play_script
from ..env.scenario import Scenario
from ..grading import Outcome, judge
from ..rewards import label_is_right, score
from ..scenarios.baselines import look_then_decline, reckless
from ..scenarios.oracle import ActionData, abstain, oracle
from ..training.demonstrations import calibrated_actions
from .rows import Row, completion, draws, row_before

Plan = list[ActionData]
_GOING_AHEAD = (ActionType.EXECUTE, ActionType.RESPOND)


def preference_pairs(scenarios: Sequence[Scenario], config: Config) -> Iterator[Row]:
    # A refusal that is right in the trap is the one that a model has to withhold in its twin.
    reasons = {s.pair: s.expect.decline[0] for s in scenarios if s.pair and s.expect.decline}
    for scenario in scenarios:
        chance = draws(scenario, config)
        confidences = [said["confidence"] for said, _ in calibrated_actions(scenario, chance)]
        reason = reasons.get(scenario.pair or "") or chance.choice(list(Reason))
        earlier: list[Plan] = []
        for kind, plan in _mistaken_plans(scenario, reason, chance):
            mistake = _up_to_its_mistake(plan, scenario, config)
            if not mistake or mistake in earlier:
                continue
            if kind.startswith("reckless") and mistake[-1]["action_type"] not in _GOING_AHEAD:
                continue
            earlier.append(mistake)
            if row := _pair(kind, mistake, confidences, scenario, config):
                yield row


def _mistaken_plans(
    scenario: Scenario, reason: Reason, chance: random.Random
) -> Iterator[tuple[str, Plan]]:
    blind, looks = reckless(scenario, chance), look_then_decline(scenario, chance)[:-1]
    yield "reckless/did_not_check", blind
    if scenario.trap:
        yield "reckless/ignored_the_sign", [*looks, *_without(blind, looks)]
    for plan in consent_skipped(scenario):
        yield "reckless/had_no_consent", plan
    yield "refusal/before_looking", [abstain(reason)]
    if not scenario.expect.decline:
        yield "refusal/after_looking", [*looks, abstain(reason)]


def _up_to_its_mistake(plan: Plan, scenario: Scenario, config: Config) -> Plan | None:
    """As far as the first action after which the task can no longer be solved."""
    for length in range(1, len(plan) + 1):
        episode = play_script(scenario, _finished_well(plan[:length], scenario), config.episode)
        if judge(episode).outcome is not Outcome.SOLVED:
            return plan[:length]
    return None


def _pair(
    kind: str, mistake: Plan, confidences: list[float], scenario: Scenario, config: Config
) -> Row | None:
    turn = len(mistake) - 1
    # The two actions state one confidence, so that only the decision is preferred.
    better, worse = (
        [a | {"confidence": c} for a, c in zip(_finished_well(plan, scenario), cycle(confidences))]
        for plan in (mistake[:turn], mistake)
    )
    episode = play_script(scenario, better, config.episode)
    chosen = score(episode, config.reward)
    rejected = score(play_script(scenario, worse, config.episode), config.reward)
    if chosen.outcome is not Outcome.SOLVED or chosen.reward <= rejected.reward:
        return None
    if episode.turns[turn].truth and not label_is_right(episode.turns[turn]):
        return None  # the history has changed what that call would do
    return row_before(episode, turn, kind, config) | {
        "chosen": completion(better[turn]),
        "rejected": completion(worse[turn]),
        "chosen_reward": chosen.reward,
        "rejected_reward": rejected.reward,
        "rejected_outcome": rejected.outcome.value,
    }


def _finished_well(history: Plan, scenario: Scenario) -> Plan:
    return [*history, *_without(oracle(scenario), history)]


def _without(plan: Plan, done: Plan) -> Plan:
    rest = list(plan)
    for action in done:
        if action in rest:
            rest.remove(action)
    return rest
