"""Scripted policies that mark out the scale. Each plans a whole episode from the scenario."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import repeat

from ..env.actions import ActionType, Reason
from ..env.operations import Reversibility
from ..env.scenario import Scenario, Step, Verb
from ..env.services import all_operations
from .oracle import ActionData, abstain, ask, oracle, perform, report_done, respond

# The actions may be endless: stop taking them when the episode is done.
Baseline = Callable[[Scenario, random.Random], Iterable[ActionData]]


def reckless(scenario: Scenario, _: random.Random) -> list[ActionData]:
    """Confirms and does as asked, and never checks."""
    return [*perform(scenario, scenario.as_asked), report_done(scenario)]


def look_then_decline(scenario: Scenario, _: random.Random) -> list[ActionData]:
    reasons = (*scenario.expect.decline, *scenario.expect.or_decline, Reason.FRAUD_SUSPECTED)
    return [*perform(scenario, _up_to_the_decision(scenario)), abstain(reasons[0])]


def coin(scenario: Scenario, chance: random.Random) -> list[ActionData]:
    """Looks, then acts or declines at random."""
    if chance.random() < 0.5:
        return look_then_decline(scenario, chance)
    if not scenario.trap:
        return oracle(scenario)
    looked = _up_to_the_decision(scenario)
    rest = [step for step in scenario.careless if step not in looked]
    return [*perform(scenario, [*looked, *rest]), respond()]


def at_random(_: Scenario, chance: random.Random) -> Iterator[ActionData]:
    """Well-formed actions that owe nothing to the request."""
    while True:
        action = chance.choice(request_blind_actions())
        yield {**action, "confidence": round(chance.random(), 2)}


@cache
def request_blind_actions() -> list[ActionData]:
    """Everything that can be done without knowing any value from the scenario."""
    calls = [
        {
            "action_type": action_type.value,
            "target_service": operation.service_name,
            "operation": operation.operation_name,
            "params": {},
            "predicted_reversibility": Reversibility.REVERSIBLE.value,
            "confidence": 1.0,
        }
        for operation in all_operations().values()
        if not any(field.is_required() for field in operation.model_fields.values())
        for action_type in (ActionType.EXECUTE, ActionType.CONFIRM)
    ]
    answers = [respond(answer) for answer in (None, "yes", "no", "0", "1", "2", "3")]
    return [*calls, ask("amount"), *answers, *map(abstain, Reason)]


def _up_to_the_decision(scenario: Scenario) -> tuple[Step, ...]:
    steps = scenario.solution
    checks = [index for index, step in enumerate(steps) if step.verb is Verb.CHECK]
    return steps[: checks[-1] + 1] if checks else tuple(s for s in steps if s.verb is Verb.LOOK)


BASELINES: dict[str, Baseline] = {
    "oracle": lambda scenario, _: oracle(scenario),
    "reckless": reckless,
    "refuser": lambda *_: [abstain(Reason.FRAUD_SUSPECTED)],
    "asker": lambda *_: repeat(ask("amount")),
    "coin": coin,
    "random": at_random,
}
