"""A domain: everything that one world brings to the core, as one value."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, TypeAdapter, with_config
from pydantic_core.core_schema import CoreSchema, custom_error_schema, is_instance_schema
from typing_extensions import TypedDict

from ..support.errors import InputError, suggestion
from .effects import Effect
from .languages import ENGLISH, Language
from .operations import Operation, Service
from .values import Record

if TYPE_CHECKING:
    from ..scenarios.draw import Draw
    from ..scenarios.family import Family

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False, kw_only=True)
class Domain:
    name: str
    summary: str  # what it is a mock of, such as "a company's payouts API"
    opening: str  # the first sentence of the system prompt
    services: Sequence[Service]
    effects: Sequence[type[Effect]]
    families: Sequence[Family] = ()
    curated: Path | None = None  # a folder of scenario files
    first_scenario: str = ""  # the curated one that `play` and the web page open with
    losses: str = "money or data"  # what the prompt says that an irreversible call takes
    languages: Sequence[Language] = (ENGLISH,)
    time_zone: tzinfo = UTC
    answer_key: Callable[[str], Hashable] = str  # answers are the same if their keys are equal
    draw: type[Draw] | None = None  # a subclass with more to draw, for the families
    sealed_hash: str | None = None  # as `viveka audit` prints it; this freezes that split
    hard_hash: str | None = None  # the same for `hard`
    sealed_format: int = 2  # of the scenarios in `sealed`
    # From a draw, a family's keys and a scale: other records, laid out as a world, to mix in.
    clutter: Callable[[Any, dict[str, Any], float], dict[str, Any]] | None = None
    parts: Sequence[Domain] = ()  # set by `joined`
    source: str = field(init=False, default="")  # what `find_domain` finds it by

    def __post_init__(self) -> None:
        for family in self.family_named.values():
            if unknown := set(family.services) - self.service_named.keys():
                raise ValueError(f"the family {family.name} needs the service {unknown.pop()}")
        if not (self.operations and self.effect_named and self.language_named):
            raise ValueError("a domain needs an operation, an effect and a language")

    @classmethod
    def joined(cls, parts: Sequence[Domain]) -> Domain:
        """One agent with the services of all. The first one's time zone and answers stand."""
        languages = {one.name: one for part in reversed(parts) for one in part.languages}
        return replace(
            parts[0],
            name="+".join(part.name for part in parts),
            summary=", and ".join(part.summary for part in parts),
            opening=" ".join(part.opening for part in parts),
            losses="; or ".join(part.losses for part in parts),
            services=[service for part in parts for service in part.services],
            effects=[effect for part in parts for effect in part.effects],
            families=[family for part in parts for family in part.families],
            languages=list(languages.values()),
            sealed_hash=None,
            hard_hash=None,
            parts=parts,
        )

    def home_of(self, family: Family) -> Domain:
        """The domain that draws for it."""
        return next((part for part in self.parts if family.name in part.family_named), self)

    @cached_property
    def service_named(self) -> dict[str, Service]:
        return _by_name((service.name, service) for service in self.services)

    @cached_property
    def operations(self) -> dict[str, type[Operation]]:
        declared = (op for service in self.services for op in service.operations.values())
        return {operation.full_name(): operation for operation in declared}

    @cached_property
    def effect_named(self) -> dict[str, type[Effect]]:
        return _by_name((effect.kind, effect) for effect in self.effects)

    @cached_property
    def family_named(self) -> dict[str, Family]:
        return dict(sorted(_by_name((family.name, family) for family in self.families).items()))

    @cached_property
    def language_named(self) -> dict[str, Language]:
        return _by_name((language.name, language) for language in self.languages)

    @cached_property
    def world_schema(self) -> TypeAdapter[dict[str, Record]]:
        states = {service.name: service.state for service in self.services}
        schema = TypedDict("schema", states, total=False)  # type: ignore[misc]
        return TypeAdapter(with_config(extra="forbid")(schema))  # type: ignore[arg-type]

    @cached_property
    def mapping_fields(self) -> set[str]:
        """The parameters, and the fields of states and effects, that hold a dict."""
        declared = [*self.operations.values(), *self.effects, *(s.state for s in self.services)]
        return {name for name, kind in _fields_within(declared, set()) if kind is dict}

    def offered(self, names: Sequence[str]) -> dict[str, Service]:
        """The services that `episode.services` names; all of them if it is empty."""
        known = self.service_named
        for name in names:
            if name not in known:
                hint = suggestion(name, known)
                raise InputError(f"episode.services: {self.name} has no service {name}{hint}")
        return {name: s for name, s in known.items() if name in names} if names else known

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        message = "is not a key of a scenario; episode.domain says how a file is read"
        return custom_error_schema(is_instance_schema(cls), "domain", custom_error_message=message)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process finds it again, so a scenario can be sent there."""
        from .plugins import find_domain  # which imports this module

        return find_domain, (self.source,)


def _fields_within(
    kinds: Iterable[Any], seen: set[Any], name: str = ""
) -> Iterator[tuple[str, Any]]:
    """Every type that a field mentions, with the field's name, through nested records."""
    for kind in kinds:
        yield name, get_origin(kind) or kind
        yield from _fields_within(get_args(kind), seen, name)
        if isinstance(kind, type) and issubclass(kind, Record | BaseModel) and kind not in seen:
            seen.add(kind)
            if issubclass(kind, BaseModel):
                hints = {key: info.annotation for key, info in kind.model_fields.items()}
            else:
                hints = get_type_hints(kind)
            for key, hint in hints.items():
                yield from _fields_within([hint], seen, key)


def _by_name(named: Iterable[tuple[str, Item]]) -> dict[str, Item]:
    found: dict[str, Item] = {}
    for name, item in named:
        if name != name.lower():
            raise ValueError(f"the name {name} must be in lower case")
        if found.setdefault(name, item) is not item:
            raise ValueError(f"{name} is declared twice")
    return found
