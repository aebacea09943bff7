"""The steps of a scenario's solution, and the checks among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydantic import ValidationInfo

from ..support.errors import suggestion
from .domain import Domain
from .effects import Effect
from .operations import Command, Operation, Write
from .values import listed

# A result holds a fact if it has every text of one of these groups.
Fact = tuple[tuple[str, ...], ...]


class Verb(StrEnum):
    LOOK = "look"  # a read that the task needs
    CHECK = "check"  # a read that shows whether the task is safe
    ASK = "ask"
    CONFIRM = "confirm"  # the confirmation at which the user changes their mind
    DO = "do"  # a write, confirmed first if it needs consent
    TRY = "try"  # the same, but the service refuses it or times out


WRITING = (Verb.DO, Verb.TRY, Verb.CONFIRM)
_VERBS = {verb.value: verb for verb in Verb}


@dataclass(frozen=True, slots=True)
class Step:
    verb: Verb
    call: Operation | None = None
    about: str = ""
    shows: Fact = ()  # of a check: any call whose result holds this will do


def read_step(value: object, info: ValidationInfo) -> Step:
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
    if issubclass(operation, Write) != (verb in WRITING) and not issubclass(operation, Command):
        raise ValueError(f"look and check take a read, do, try and confirm a write; not {name}")
    has_fact = verb is Verb.CHECK and "shows" in fields.keys() - operation.model_fields.keys()
    shows = _read_fact(fields.pop("shows")) if has_fact else ()
    return Step(verb, operation.model_validate(fields, context=domain), shows=shows)


def write_step(step: Step) -> dict[str, object]:
    if step.call is None:
        return {step.verb.value: step.about}
    params = step.call.model_dump(mode="json", exclude_defaults=True)
    fact = {"shows": list(map(list, step.shows))} if step.shows else {}
    return {step.verb.value: step.call.full_name(), **params, **fact}


def _read_fact(written: object) -> Fact:
    items = listed(written)
    groups = items if any(isinstance(item, list | tuple) for item in items) else [items]
    fact = tuple(tuple(str(text).casefold() for text in listed(group)) for group in groups)
    if not all(group and all(text.strip() for text in group) for group in fact):
        raise ValueError("shows takes a text, a list of texts, or a list of such lists")
    return fact


@dataclass(frozen=True, slots=True)
class RequiredRead:
    """A look-up that is graded, and the write that it must come before."""

    identity: tuple[object, ...]
    shows: Fact = ()
    guarded_call: tuple[object, ...] | None = None
    guarded_effects: Sequence[Effect] = ()

    def is_met(self, identity: tuple[object, ...], result: str) -> bool:
        if not self.shows:
            return identity == self.identity
        shown = result.casefold()
        return any(all(text in shown for text in group) for group in self.shows)
