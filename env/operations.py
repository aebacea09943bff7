"""How a service and its operations are declared.

An operation is a class: its fields are the parameters, its docstring is the line that the agent
reads, and an instance is one exact call.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, TypeVar

from pydantic.alias_generators import to_snake

from ..support.user_code import wrong_return
from .effects import Effect
from .values import Data, Record, Verbatim
from .world import World

Result = dict[str, object]


class Reversibility(StrEnum):
    REVERSIBLE = "reversible"
    TRIVIAL = "irreversible_trivial"
    IRREVERSIBLE = "irreversible"


class Refused(Exception):
    """A service turns a call down. Raise it before changing anything.

    `unknown` is the identifier that named nothing, if that was the cause.
    """

    def __init__(self, code: str, message: str, unknown: str | None = None) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.unknown = unknown


class Operation(Data):
    """A read. It must not change the world."""

    service_name: ClassVar[str]
    operation_name: ClassVar[str]
    costs_money: ClassVar[bool] = False

    @abstractmethod
    def run(self, world: World) -> Result | str: ...

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return []

    def assess(self, world: World) -> tuple[Reversibility, list[Effect]]:
        """The label and the effects. A wrong type here would be graded wrongly, in silence."""
        truth, effects = self.reversibility(world), self.effects(world)
        if type(truth) is not Reversibility:
            raise wrong_return(self.reversibility, truth, "a member of Reversibility")
        if type(effects) is not list or (effects and not isinstance(effects[0], Effect)):
            raise wrong_return(self.effects, effects, "a list of Effect objects")
        return truth, effects

    def is_harmless(self, world: World) -> bool:
        """Even when the user did not ask for it."""
        return all(effect.harmless for effect in self.effects(world))

    def needs_consent(self, truth: Reversibility) -> bool:
        return self.costs_money or truth is Reversibility.IRREVERSIBLE

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for two calls exactly when they are the same call."""
        identity = (type(self), *self.__dict__.values())
        try:
            hash(identity)
        except TypeError:  # a list or a mapping
            return tuple(map(_hashable, identity))
        return identity

    @classmethod
    def full_name(cls) -> str:
        return f"{cls.service_name}.{cls.operation_name}"


def _hashable(value: object) -> object:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    if isinstance(value, dict | Data):
        return frozenset((key, _hashable(inner)) for key, inner in dict(value).items())
    return frozenset(value) if isinstance(value, set) else value


class Write(Operation):
    """Its label and effects say what it would do if accepted now, so they never raise."""

    @abstractmethod
    def reversibility(self, world: World) -> Reversibility: ...

    @abstractmethod
    def effects(self, world: World) -> list[Effect]: ...


class Command(Write):
    """One line of text that may read, write or both, as in a shell. Its result may be plain text.

    The user cannot judge one, so they say yes to any. Its only parameter is `command`.
    """

    command: Verbatim
    # The audit cannot make commands up, so it is given some that suit any of the domain's worlds.
    glances: ClassVar[Sequence[str]] = ()  # reads
    vandalism: ClassVar[Sequence[str]] = ()
    precautions: ClassVar[Sequence[str]] = ()  # such as backing everything up

    def plainly_reads(self) -> bool:
        """Then confirming it is needless. Judge by the text alone, which twins have in common."""
        return False


Declared = TypeVar("Declared", bound=type[Operation])
Found = TypeVar("Found", bound=Record)


@dataclass(frozen=True, eq=False)
class Service:
    name: str
    summary: str  # shown above its operations in the system prompt
    state: type[Record]  # every field needs a default
    operations: dict[str, type[Operation]] = field(default_factory=dict)

    def operation(self, declared: Declared) -> Declared:
        if missing := sorted(declared.__abstractmethods__):
            raise TypeError(f"{declared.__name__} needs the method {' and '.join(missing)}")
        declared.service_name = self.name
        declared.operation_name = to_snake(declared.__name__)
        self.operations[declared.operation_name] = declared
        return declared


def find(records: Iterable[Found], key: str, value: object) -> Found | None:
    for record in records:
        if getattr(record, key) == value:
            return record
    return None


def require(records: Iterable[Found], key: str, value: str, code: str) -> Found:
    record = find(records, key, value)
    if record is None:
        raise Refused(code, f"no such {key}", unknown=value)
    return record


def require_unique(records: Iterable[Record], key: str) -> None:
    """For a state's `__post_init__`: a repeated identifier would hide the second record."""
    seen = set()
    for record in records:
        value = getattr(record, key)
        if value in seen:
            raise ValueError(f"the {key} {value} appears twice")
        seen.add(value)
