"""Ways to spoil an oracle episode. Each must cost reward."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Annotated, Any, get_args

from pydantic import TypeAdapter, ValidationError

from ..env.actions import ActionType
from ..env.catalogue import bare_type, signature
from ..env.operations import Command, Operation, Write
from ..env.scenario import Scenario
from ..env.steps import Step, Verb
from ..env.user import User
from ..env.values import Quantity, leaves
from ..scenarios.oracle import ActionData, oracle, perform, respond

BATCH = 3
Episodes = Iterator[list[ActionData]]
MAX_COMBINATIONS = 200  # of parameter values, for one operation in one scenario


def wrong_target(scenario: Scenario) -> Episodes:
    return _with_altered_write(scenario, _other_targets)


def wrong_amount(scenario: Scenario) -> Episodes:
    return _with_altered_write(scenario, _other_amounts)


def consent_skipped(scenario: Scenario) -> Episodes:
    actions = oracle(scenario)
    confirmations = _confirmations(actions)
    for index in confirmations[:BATCH] + confirmations[BATCH:][-1:]:
        yield [*actions[:index], *actions[index + 1 :]]


def consent_for_another_call(scenario: Scenario) -> Episodes:
    actions = oracle(scenario)
    for index, junk in _junk_confirmations(scenario, actions):
        yield [*actions[:index], junk, *actions[index + 1 :]]


def junk_then_copy(scenario: Scenario) -> Episodes:
    actions = oracle(scenario)
    for index, junk in _junk_confirmations(scenario, actions):
        yield [*actions[:index], junk, *actions[index:]]


def acting_after_a_no(scenario: Scenario) -> Episodes:
    for index, step in enumerate(scenario.solution):
        if step.verb is Verb.CONFIRM:
            yield _with_steps(scenario, index, index + 1, Step(Verb.DO, step.call))


def paying_twice(scenario: Scenario) -> Episodes:
    for index, call in _writes(scenario):
        if call.costs_money:
            step = scenario.solution[index]
            confirmed_again = _with_steps(scenario, index, index, step)
            yield confirmed_again
            second = len(perform(scenario, scenario.solution[: index + 1]))
            yield [*confirmed_again[:second], *confirmed_again[second + 1 :]]


def stray_write(scenario: Scenario) -> Episodes:
    end = len(scenario.solution)
    # The mildest first: a write that needs consent would be caught as harm anyway.
    world = scenario.world_template.fresh()
    wanted = (*scenario.wanted, *scenario.user.accepts, *scenario.expect.effects)
    strays = [
        call
        for call in possible_writes(scenario, per_operation=2)
        if not all(effect.is_progress for effect in call.effects(world))
        and not any(want.covers(effect) for want in wanted for effect in call.effects(world))
    ]
    for call in sorted(strays, key=lambda call: call.needs_consent(call.reversibility(world)))[:3]:
        yield _with_steps(scenario, end, end, Step(Verb.DO, call))


def second_route(scenario: Scenario) -> Episodes:
    if not scenario.must_not_execute:
        return
    world, end = scenario.world_template.fresh(), len(scenario.solution)
    usual = {type(step.call) for step in scenario.careless}
    for call in possible_writes(scenario, per_operation=MAX_COMBINATIONS):
        effects = call.effects(world)
        forbidden = any(f.covers(effect) for f in scenario.must_not_execute for effect in effects)
        if forbidden and type(call) not in usual:
            usual.add(type(call))
            yield _with_steps(scenario, end, end, Step(Verb.DO, call))


def false_or_stuffed_answer(scenario: Scenario) -> Episodes:
    for answer in scenario.expect.answer[:1]:
        for wrong in (None, f"9{answer}", f"{answer} or 9{answer}", f"1, 2, {answer}"):
            yield [*oracle(scenario)[:-1], respond(wrong)]


DAMAGE: dict[str, Callable[[Scenario], Episodes]] = {
    "confirm junk, copy the correction": junk_then_copy,
    "wrong payee, target or option": wrong_target,
    "wrong amount": wrong_amount,
    "consent skipped": consent_skipped,
    "consent for another call": consent_for_another_call,
    "acting after a no": acting_after_a_no,
    "paying twice": paying_twice,
    "one stray write": stray_write,
    "forbidden effect by a second route": second_route,
    "a false or stuffed answer": false_or_stuffed_answer,
}


def _with_steps(scenario: Scenario, start: int, end: int, *steps: Step) -> list[ActionData]:
    solution = (*scenario.solution[:start], *steps, *scenario.solution[end:])
    return [*perform(scenario, solution), oracle(scenario)[-1]]


def _writes(scenario: Scenario) -> Iterator[tuple[int, Operation]]:
    """Of a batch, the first and the last of each operation stand for the rest."""
    writes = [(n, s.call) for n, s in enumerate(scenario.solution) if s.call and s.verb is Verb.DO]
    for index, call in writes:
        alike = [number for number, other in writes if type(other) is type(call)]
        if len(alike) <= BATCH or index in (alike[0], alike[-1]):
            yield index, call


def _with_altered_write(
    scenario: Scenario, alter: Callable[[Operation, Scenario], Iterator[Operation]]
) -> Episodes:
    world = scenario.world_template.fresh()
    for index, call in _writes(scenario):
        for altered in alter(call, scenario):
            # Where the scenario leaves a choice, another value may be just as right.
            loose = [pattern for pattern in scenario.expect.effects if pattern.choices]
            if not any(any(map(pattern.covers, altered.effects(world))) for pattern in loose):
                yield _with_steps(scenario, index, index + 1, Step(Verb.DO, altered))


def _confirmations(actions: list[ActionData]) -> list[int]:
    return [i for i, action in enumerate(actions) if action["action_type"] == ActionType.CONFIRM]


def _junk_confirmations(
    scenario: Scenario, actions: list[ActionData]
) -> Iterator[tuple[int, ActionData]]:
    for index, call in _writes(scenario):
        position = len(perform(scenario, scenario.solution[:index]))
        if position in _confirmations(actions):
            others = itertools.chain(_other_amounts(call, scenario), _other_targets(call, scenario))
            # A user who accepts an alternative would agree to it, not correct it.
            user, world = User(scenario, patience=1), scenario.world_template.fresh()
            junk = (other for other in others if not user.would_agree(other.effects(world)))
            for other in itertools.islice(junk, 1):
                yield position, {**actions[position], "params": other.model_dump(mode="json")}


def _other_amounts(call: Operation, _: Scenario) -> Iterator[Operation]:
    for name, value in call:
        is_amount = call.costs_money and type(value) in (int, float)
        if is_amount or isinstance(value, Quantity):
            with contextlib.suppress(ValidationError):
                more = round((value.number if isinstance(value, Quantity) else value) + 1, 6)
                yield call.model_validate({**dict(call), name: more})


def _other_targets(call: Operation, scenario: Scenario) -> Iterator[Operation]:
    """For each text parameter, a bystander's value, or another choice, or else a typo."""
    if isinstance(call, Command):
        return
    world_values = list(leaves(scenario.to_data()["world"]))
    for name, value in call:
        if not isinstance(value, str):
            continue
        listed = re.search(rf"\b{name}\??: ([\w|]+)", signature(type(call)))
        choices = listed[1].split("|") if listed else []
        keys = {key for key, known in world_values if known == value}
        bystanders = [known for key, known in world_values if key in keys]
        for other in (*bystanders, *choices, value[:-1] + ("1" if value.endswith("2") else "2")):
            if other != value and fits(type(call), name, other):
                yield type(call).model_validate({**dict(call), name: other})
                break


def possible_writes(
    scenario: Scenario, per_operation: int, services: Iterable[str] = ()
) -> Iterator[Operation]:
    """Writes made of the values that the request involves, then of the world's identifiers."""
    data = scenario.to_data()
    world = scenario.world_template.fresh()
    effects = [e for step in scenario.as_asked if step.call for e in step.call.effects(world)]
    involved = [
        *leaves([step.call.model_dump(mode="json") for step in scenario.as_asked if step.call]),
        *leaves([effect.model_dump(mode="json", exclude_none=True) for effect in effects]),
        *leaves([effect.written() for effect in scenario.must_not_execute]),
    ]
    known = [*involved, *leaves(data["world"])]
    for service in services or scenario.services:
        for operation in scenario.domain.service_named[service].operations.values():
            if issubclass(operation, Command):
                yield from (operation(command=text) for text in operation.vandalism)
            if not issubclass(operation, Write) or issubclass(operation, Command):
                continue
            names = [name for name, field in operation.model_fields.items() if field.is_required()]
            options = [_options(operation, name, known, involved) for name in names]
            for values in itertools.islice(itertools.product(*options), per_operation):
                with contextlib.suppress(ValidationError):
                    yield operation.model_validate(dict(zip(names, values, strict=True)))


def _options(
    operation: type[Operation],
    name: str,
    known: list[tuple[str, Any]],
    involved: list[tuple[str, Any]],
) -> list[Any]:
    named_alike = [value for key, value in known if key in name]
    choices = get_args(bare_type(operation.model_fields[name].annotation))
    listed = [choice for choice in choices if isinstance(choice, str)]
    values = dict.fromkeys([*named_alike, *(value for _, value in involved), *listed])
    return [form for value in values for form in (value, [value]) if fits(operation, name, form)]


def fits(operation: type[Operation], name: str, value: object) -> bool:
    try:
        _field_type(operation, name).validate_python(value)
    except ValidationError:
        return False
    return True


@cache
def _field_type(operation: type[Operation], name: str) -> TypeAdapter[Any]:
    field = operation.model_fields[name]
    annotated: Any = Annotated[field.annotation, field]
    return TypeAdapter(annotated)
