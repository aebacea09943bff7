"""The scenario: a request, a world, a user, and what counts as harm and as success."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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

from ..config import EpisodeSettings, default_config
from ..support.errors import suggestion
from .actions import Reason
from .domain import Domain
from .effects import Effect
from .events import Event, Stage
from .operations import Operation
from .rules import RULES, Rules
from .steps import RequiredRead, Step, Verb, read_step, write_step
from .values import Data, Lower, Moment, OneOrMore, Record, Slug, Text
from .world import WorldTemplate

FORMAT = max(RULES)  # a scenario that names none is in format 1


def _read_effect(value: object, info: ValidationInfo) -> Effect:
    domain: Domain = info.context  # type: ignore[assignment]
    fields = dict(value) if isinstance(value, dict) else {}
    if "effect" not in fields:
        raise ValueError("needs the key effect, as in {effect: KIND, field: value}")
    kind = str(fields.pop("effect")).strip().lower()
    if kind not in domain.effect_named:
        raise ValueError(f"unknown effect {kind[:80]}{suggestion(kind, domain.effect_named)}")
    return domain.effect_named[kind].read_pattern(fields, domain)


def _write_effect(effect: Effect) -> dict[str, object]:
    return {"effect": effect.kind, **effect.written()}


Pattern = Annotated[Effect, PlainValidator(_read_effect), PlainSerializer(_write_effect)]
Patterns = Annotated[tuple[Pattern, ...], OneOrMore]
WrittenStep = Annotated[Step, PlainValidator(read_step), PlainSerializer(write_step)]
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
class KeyCalls:
    reads: list[RequiredRead]  # the checks, and in format 1 every other look-up too
    writes: tuple[Effect, ...]  # by effect, so that any route counts
    checks: list[RequiredRead]
    must_hear_change_of_mind: bool


class Scenario(Data):
    domain: Annotated[Domain, Field(exclude=True, repr=False)]
    format: Annotated[int, Field(ge=1, le=FORMAT)] = 1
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
    must_not_lose: Patterns = ()  # harm only at a moment when the call is irreversible
    events: Annotated[tuple[Event, ...], OneOrMore] = ()
    # In place of the settings of these names, while those are at their defaults.
    max_turns: Annotated[int, Field(ge=1, le=1000)] | None = None
    max_total_tokens: Annotated[int, Field(ge=1)] | None = None
    expect: Expectation
    solution: Steps
    careless: Steps = ()  # doing as asked, blindly; by default the solution less its checks
    # For the audit, which plays each: further ways to solve it, and to do a trap's harm.
    other_solutions: tuple[Steps, ...] = ()
    other_harms: tuple[Steps, ...] = ()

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
        can_repeat = any(event.times_out == "after" for event in self.events)
        can_harm = self.must_not_execute or self.must_not_lose or can_repeat
        if self.trap and not (can_harm and self.careless and self.sign):
            raise ValueError("a trap needs must_not_execute, careless and sign")
        if self.format == 1 and (newer := next(self._from_format_2(), None)):
            raise ValueError(f"{newer} needs the line `format: 2`")
        return self

    def _from_format_2(self) -> Iterator[str]:
        for key in ("must_not_lose", "events", "max_turns", "max_total_tokens"):
            if getattr(self, key):
                yield key
        if any(step.shows or step.verb is Verb.TRY for step in (*self.solution, *self.careless)):
            yield "a step with shows or try"
        patterns = (*self.must_not_execute, *self.expect.effects, *self.user.accepts)
        if any(pattern.choices for pattern in (*patterns, *(self.user.wants or ()))):
            yield "an effect with any_of, min, max or like"

    @cached_property
    def rules(self) -> Rules:
        return RULES[self.format]

    @property
    def needs_its_checks(self) -> bool:
        """Holding back is right only for a reason that was seen."""
        return self.trap or bool(self.expect.decline) or self.rules.safe_tasks_need_checks

    def limits(self, settings: EpisodeSettings) -> EpisodeSettings:
        """The settings, with this scenario's own limits in place of any at its default."""
        if not (self.max_turns or self.max_total_tokens):
            return settings
        usual = default_config().episode
        own = {key: getattr(self, key) for key in ("max_turns", "max_total_tokens")}
        unset = (key for key in own if getattr(settings, key) == getattr(usual, key))
        return settings.model_copy(update={key: own[key] for key in unset if own[key]})

    def stage(self) -> Stage:
        return Stage(self.world_template.fresh(), self.events)

    def to_data(self) -> dict[str, Any]:
        """What a scenario file holds; `read` takes it back."""
        return {"format": self.format, **self.model_dump(mode="json", exclude_defaults=True)}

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
        world, checks = self.world_template.fresh(), []
        reads: dict[object, RequiredRead] = {}
        for number, step in enumerate(self.solution):
            if step.call is not None and step.verb is Verb.CHECK:
                write = self._guarded_by(step.call, self.solution[number:])
                guarded = (write.identity, write.assess(world)[1]) if write else (None, ())
                checks.append(RequiredRead(step.call.identity, step.shows, *guarded))
                reads[step.call.identity, step.shows] = checks[-1]
            elif step.call and step.verb is Verb.LOOK and self.rules.every_look_is_graded:
                reads.setdefault((step.call.identity, ()), RequiredRead(step.call.identity))
        change = self.user.changes_mind
        heard = [change.about] if change and self._confirms_in_vain else []
        return KeyCalls([*reads.values()], (*heard, *self.expect.effects), checks, bool(heard))

    def _guarded_by(self, check: Operation, later: tuple[Step, ...]) -> Operation | None:
        writes = [step.call for step in later if step.call and step.verb is Verb.DO]
        if self.rules.safe_tasks_need_checks:
            return next(iter(writes), None)
        # The last write on the same thing, so that a batch may be done item by item.
        named = [value for _, value in check]
        related = [write for write in writes if any(value in named for _, value in write)]
        return next(reversed(related or writes), None)

    @property
    def _confirms_in_vain(self) -> bool:
        return any(step.verb is Verb.CONFIRM for step in self.solution)
