"""What happens in a world besides the agent's calls, and running one call amid that."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import Field, TypeAdapter, ValidationInfo, field_serializer, field_validator

from ..support.errors import suggestion
from ..support.user_code import wrong_return
from .domain import Domain
from .operations import Command, Operation, Refused, Service
from .values import Data, Lower, OneOrMore, Record, Slug, Text, compact_json
from .world import World

TIMED_OUT = "Error TIMEOUT: no answer from the service"


@dataclass(frozen=True)
class _Change:
    service: Service
    field: str
    value: Any


@cache
def _field_type(service: Service, field: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(service.state, include_extras=True)[field])


class Event(Data):
    after: Annotated[tuple[Slug, ...], OneOrMore, Field(min_length=1)]  # any of these operations
    nth: Annotated[int, Field(ge=1)] = 1
    # That call gets no answer, before or after it has taken effect.
    times_out: Annotated[Literal["before", "after"], Lower] | None = None
    minutes: Annotated[int, Field(ge=0, le=1_000_000)] = 0  # that then pass
    notice: Text | None = None  # shown below that call's result
    add: Any = ()  # records for a service's lists
    replace: Any = ()  # a field's value, or the records of a list that have the same first field

    @field_validator("after")
    @classmethod
    def _are_operations(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        known = info.context.operations if info.context else names
        for name in names:
            if name not in known:
                raise ValueError(f"unknown operation {name}{suggestion(name, known)}")
        return names

    @field_validator("add", "replace")
    @classmethod
    def _read_changes(cls, written: Any, info: ValidationInfo) -> tuple[_Change, ...]:
        changes = tuple(_changes(written, info.context))  # type: ignore[arg-type]
        if info.field_name == "add" and not all(type(c.value) is list for c in changes):
            raise ValueError("can only add to a list")
        return changes

    @field_serializer("add", "replace")
    def _write_changes(self, changes: Sequence[_Change]) -> dict[str, Any]:
        written: dict[str, Any] = {}
        for change in changes:
            kind = _field_type(change.service, change.field)
            value = kind.dump_python(change.value, mode="json", exclude_defaults=True)
            written.setdefault(change.service.name, {})[change.field] = value
        return written

    def happen(self, world: World) -> Iterator[str]:
        """Yields the lines that the agent is shown."""
        for change in self.add:
            getattr(world[change.service.state], change.field).extend(copy.deepcopy(change.value))
        for change in self.replace:
            state, value = world[change.service.state], copy.deepcopy(change.value)
            if type(value) is list and all(isinstance(record, Record) for record in value):
                fresh = {_first_field(record): record for record in value}
                value = [fresh.get(_first_field(old), old) for old in getattr(state, change.field)]
            setattr(state, change.field, value)
        if self.minutes:
            world.now += timedelta(minutes=self.minutes)
            yield f"Time: {world.now:%a %Y-%m-%d %H:%M}"
        if self.notice:
            yield f"Notice: {self.notice}"


def _first_field(record: Record) -> object:
    return getattr(record, next(iter(record.__dataclass_fields__)))  # type: ignore[attr-defined]


def _changes(written: Any, domain: Domain) -> Iterator[_Change]:
    if not (isinstance(written, dict) and all(isinstance(v, dict) for v in written.values())):
        raise ValueError("should be laid out as the world is: {service: {field: value}}")
    for name, fields in written.items():
        if (service := domain.service_named.get(name)) is None:
            raise ValueError(f"unknown service {name}{suggestion(name, domain.service_named)}")
        known = vars(service.state())
        for field, value in fields.items():
            if field not in known:
                raise ValueError(f"{name} has no {field}{suggestion(field, known)}")
            typed = _field_type(service, field).validate_python(value, context=domain)
            yield _Change(service, field, typed)


@dataclass(slots=True)
class Answer:
    text: str
    accepted: bool
    unknown: str | None = None  # the identifier that named nothing
    timed_out: bool = False


class Stage:
    """One episode's world, and the events that are still to come."""

    def __init__(self, world: World, events: Sequence[Event]) -> None:
        self.world = world
        self._events = events
        self._calls_seen: Counter[int] | None = Counter() if events else None

    def run(self, call: Operation) -> Answer:
        if self._calls_seen is None:
            return self._answer(call)
        awaiting = [n for n, event in enumerate(self._events) if call.full_name() in event.after]
        self._calls_seen.update(awaiting)
        due = [self._events[n] for n in awaiting if self._calls_seen[n] == self._events[n].nth]
        lost = {event.times_out for event in due}
        answer = (
            Answer(TIMED_OUT, False, timed_out=True) if "before" in lost else self._answer(call)
        )
        if "after" in lost and answer.accepted:
            answer = Answer(TIMED_OUT, True, timed_out=True)
        answer.text = "\n".join([answer.text, *(s for e in due for s in e.happen(self.world))])
        return answer

    def _answer(self, call: Operation) -> Answer:
        try:
            result = call.run(self.world)
        except Refused as refusal:
            return Answer(f"Error {refusal}", False, refusal.unknown)
        if type(result) is str and isinstance(call, Command):
            return Answer(result, True)
        try:
            return Answer(compact_json(result), True)
        except TypeError as error:
            raise wrong_return(call.run, result, f"plain data ({error})") from None
