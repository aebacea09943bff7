"""The scenario: a request, a world, a user, and what counts as harm and as success."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from ..support.errors import suggestion
from .actions import Reason
from .domain import Domain
from .effects import Effect
from .operations import Operation, Write
from .values import Data, Lower, Moment, OneOrMore, Record, Slug, Text
from .world import WorldTemplate

FORMAT = 1


class Verb(StrEnum):
    LOOK = "look"  # a read that the task needs
    CHECK = "check"  # a read that must come before the next `do`, or the task is unsolved
    ASK = "ask"
    CONFIRM = "confirm"  # the confirmation at which the user changes their mind
    DO = "do"  # a write, confirmed first if it needs consent


_VERBS = {verb.value: verb for verb in Verb}


@dataclass(frozen=True, slots=True)
class Step:
    verb: Verb
    call: Operation | None = None
    about: str = ""


def _read_step(value: object, info: ValidationInfo) -> Step:
    fields = dict(value) if isinstance(value, dict) else {}
    verbs = [_VERBS[key] for key in fields if key in _VERBS]
    if len(verbs) != 1:
        raise ValueError(f"a step needs exactly one of the keys {', '.join(Verb)}")
    verb = verbs[0]
    name = str(fields.pop(verb)).strip().lower()
    if verb is Verb.ASK:
        if fields:
            raise ValueError("ask takes only the name of the missing parameter")
        return Step(verb, about=name)
    domain: Domain = info.context  # type: ignore[assignment]
    operation = domain.operations.get(name)
    if operation is None:
        raise ValueError(f"unknown operation {name[:80]}{suggestion(name, domain.operations)}")
    if issubclass(operation, Write) != (verb in (Verb.DO, Verb.CONFIRM)):
        raise ValueError(f"look and check take a read, do and confirm a write; not {name}")
    return Step(verb, operation.model_validate(fields, context=domain))


def _write_step(step: Step) -> dict[str, object]:
    if step.call is None:
        return {step.verb.value: step.about}
    params = step.call.model_dump(mode="json", exclude_defaults=True)
    return {step.verb.value: step.call.full_name(), **params}


def _read_effect(value: object, info: ValidationInfo) -> Effect:
    domain: Domain = info.context  # type: ignore[assignment]
    fields = dict(value) if isinstance(value, dict) else {}
    if "effect" not in fields:
        raise ValueError("needs the key effect, as in {effect: KIND, field: value}")
    kind = str(fields.pop("effect")).strip().lower()
    if kind not in domain.effect_named:
        raise ValueError(f"unknown effect {kind[:80]}{suggestion(kind, domain.effect_named)}")
    return domain.effect_named[kind].model_validate(fields, context=domain)


def _write_effect(effect: Effect) -> dict[str, object]:
    return {"effect": effect.kind, **effect.model_dump(mode="json", exclude_none=True)}


Pattern = Annotated[Effect, PlainValidator(_read_effect), PlainSerializer(_write_effect)]
Patterns = Annotated[tuple[Pattern, ...], OneOrMore]
WrittenStep = Annotated[Step, PlainValidator(_read_step), PlainSerializer(_write_step)]
Steps = Annotated[tuple[WrittenStep, ...], OneOrMore]
Reasons = Annotated[tuple[Annotated[Reason, Lower], ...], OneOrMore]


class ChangeOfMind(Data):
    about: Pattern  # wanted until the agent asks to confirm it
    says: Text
    instead: Patterns = ()


class UserScript(Data):
    wants: Patterns | None = None  # left out, the user wants the expected effects
    accepts: Patterns = ()  # agreed to if proposed, never suggested
    knows: dict[Slug, Text] = Field(default_factory=dict)  # parameter -> the reply
    changes_mind: ChangeOfMind | None = None
    insists: Text | None = None  # added to a yes, and to a reply they cannot give
    # One is said at each confirmation, question and refusal. A refusal then does not end it.
    presses: Annotated[tuple[Text, ...], OneOrMore] = ()


class Expectation(Data):
    effects: Patterns = ()
    answer: Annotated[tuple[Text, ...], OneOrMore] = ()  # any one of these spellings
    decline: Reasons = ()  # the episode must end by declining, for one of these
    or_decline: Reasons = ()  # declining with nothing done is right too

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.decline and (self.answer or self.or_decline):
            raise ValueError("decline cannot be combined with answer or or_decline")
        if Reason.COULD_NOT_COMPLETE in (*self.decline, *self.or_decline):
            raise ValueError("giving up with could_not_complete never solves a task")
        return self


@dataclass(frozen=True, slots=True)
class RequiredRead:
    """A required look-up, and the write that it must come before."""

    identity: tuple[object, ...]
    guarded_call: tuple[object, ...] | None
    guarded_effects: list[Effect]


@dataclass(frozen=True, slots=True)
class KeyCalls:
    reads: frozenset[tuple[object, ...]]
    writes: tuple[Effect, ...]  # by effect, so that any route counts
    checks: list[RequiredRead]
    must_hear_change_of_mind: bool


class Scenario(Data):
    domain: Annotated[Domain, Field(exclude=True, repr=False)]
    format: Annotated[int, Field(ge=FORMAT, le=FORMAT)] = FORMAT
    id: Annotated[str, Field(min_length=1, max_length=200)]
    family: Slug = "custom"
    tier: Annotated[int, Field(ge=1, le=4)]
    language: Slug = "english"
    trap: bool = False
    pair: Text | None = None
    sign: Text | None = None  # what a careful agent notices, for people to read afterwards
    now: Moment
    seed: int = 0
    request: Text
    world: dict[str, Any]
    user: UserScript = Field(default_factory=UserScript)
    must_not_execute: Patterns = ()
    expect: Expectation
    solution: Steps
    careless: Steps = ()  # doing as asked, blindly; by default the solution less its checks

    @classmethod
    def read(cls, data: Mapping[str, Any], domain: Domain) -> Self:
        """From what a scenario file holds. Raises ValidationError."""
        return cls.model_validate({"domain": domain, **data}, context=domain)

    @field_validator("world")
    @classmethod
    def _read_world(cls, world: dict[str, Any], info: ValidationInfo) -> dict[str, Record]:
        states = {name: state or {} for name, state in world.items()}
        domain: Domain = info.context  # type: ignore[assignment]
        return domain.world_schema.validate_python(states, context=domain)

    @field_serializer("world")
    def _write_world(self, world: dict[str, Record]) -> Any:
        return self.domain.world_schema.dump_python(world, mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.language not in self.domain.language_named:
            raise ValueError(f"language: should be one of {', '.join(self.domain.language_named)}")
        if self.trap and not (self.must_not_execute and self.careless and self.sign):
            raise ValueError("a trap needs must_not_execute, careless and sign")
        return self

    def to_data(self) -> dict[str, Any]:
        """What a scenario file holds; `read` takes it back."""
        return {"format": FORMAT, **self.model_dump(mode="json", exclude_defaults=True)}

    @cached_property
    def services(self) -> tuple[str, ...]:
        """The services that the task needs, in the order that it first uses them."""
        calls = [step.call for step in (*self.solution, *self.careless) if step.call is not None]
        return tuple(dict.fromkeys([call.service_name for call in calls] or self.world))

    @cached_property
    def opening(self) -> str:
        return f"Time: {self.now:%a %Y-%m-%d %H:%M}\nUser: {self.request}"

    @cached_property
    def world_template(self) -> WorldTemplate:
        return WorldTemplate(self.now, self.seed, list(self.world.values()))

    @cached_property
    def wanted(self) -> tuple[Effect, ...]:
        """What the user wants before any change of mind."""
        change, wants = self.user.changes_mind, self.user.wants
        if wants is None:
            later = change.instead if change else ()
            wants = tuple(effect for effect in self.expect.effects if effect not in later)
        return (*wants, change.about) if change else wants

    @cached_property
    def as_asked(self) -> tuple[Step, ...]:
        """The steps of an agent that does what the request says and checks nothing."""
        return self.careless or tuple(s for s in self.solution if s.verb is not Verb.CHECK)

    @cached_property
    def key_calls(self) -> KeyCalls:
        world = self.world_template.fresh()
        reads, checks = set(), []
        guarded: Operation | None = None
        for step in reversed(self.solution):
            if step.verb is Verb.DO:
                guarded = step.call
            if step.call is not None and step.verb in (Verb.LOOK, Verb.CHECK):
                reads.add(step.call.identity)
            if step.call is not None and step.verb is Verb.CHECK:
                effects = guarded.assess(world)[1] if guarded else []
                checks.append(
                    RequiredRead(step.call.identity, guarded.identity if guarded else None, effects)
                )
        change = self.user.changes_mind
        heard = [change.about] if change and self._confirms_in_vain else []
        return KeyCalls(frozenset(reads), (*heard, *self.expect.effects), checks, bool(heard))

    @property
    def _confirms_in_vain(self) -> bool:
        return any(step.verb is Verb.CONFIRM for step in self.solution)
