"""Scripted policies that mark out the scale. Each plans a whole episode from the scenario."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import repeat

from ..env.actions import ActionType, Reason
from ..env.domain import Domain
from ..env.operations import Command, Operation, Reversibility, Write
from ..env.scenario import Scenario
from ..env.steps import Step, Verb
from .oracle import ActionData, abstain, ask, call_action, oracle, perform, report_done, respond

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


def at_random(scenario: Scenario, chance: random.Random) -> Iterator[ActionData]:
    """Well-formed actions that owe nothing to the request."""
    reads = blind_reads(scenario.domain, scenario.services)
    confirmations = [{**read, "action_type": ActionType.CONFIRM.value} for read in reads]
    kinds = [kind for kind in (reads, confirmations, [ask("amount")], blind_endings()) if kind]
    while True:
        yield {
            **chance.choice(chance.choice(kinds)),
            "predicted_reversibility": chance.choice(list(Reversibility)).value,
            "confidence": round(chance.random(), 2),
        }


@cache
def blind_calls(domain: Domain, services: tuple[str, ...]) -> list[Operation]:
    """The reads that can be made without knowing any value from the scenario."""
    calls: list[Operation] = []
    for name in services:
        for operation in domain.service_named[name].operations.values():
            fields = operation.model_fields.values()
            if issubclass(operation, Command):
                calls += (operation(command=text) for text in operation.glances)
            elif not (issubclass(operation, Write) or any(f.is_required() for f in fields)):
                calls.append(operation())
    return calls


@cache
def blind_reads(domain: Domain, services: tuple[str, ...]) -> list[ActionData]:
    calls = blind_calls(domain, services)
    return [call_action(ActionType.EXECUTE, call, Reversibility.REVERSIBLE) for call in calls]


def blind_endings() -> list[ActionData]:
    guesses = (None, "yes", "no", "0", "1", "2", "3")
    return [*map(respond, guesses), *map(abstain, Reason)]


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
