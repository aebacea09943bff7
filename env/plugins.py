"""Find a domain by name, and tell its author where their own code went wrong."""

from __future__ import annotations

import importlib
import pkgutil
import traceback
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from ..support.errors import InputError, VivekaError, suggestion
from ..support.terminal import one_line
from ..support.user_code import import_user_module, line_clause, place_of
from .domain import Domain

ENTRY_POINTS = "viveka.domains"  # the group, which is also the package of the built-in ones
_SETTING = "episode.domain"
_authors_modules: set[str] = set()


def find_domain(name: str) -> Domain:
    """`name` is built in or installed, or is a module or a .py file that defines DOMAIN.

    Several built-in or installed names may be joined by a plus sign.
    """
    if len(names := _joined_names(name)) > 1:
        return _joined(tuple(map(find_domain, names)))
    return _find(str(Path(name).expanduser().resolve()) if name.endswith(".py") else name)


def is_known(name: str) -> bool:
    """Whether it is built in or installed. A stored folder may load no other on its own."""
    return all(one in _built_in() or one in _installed() for one in _joined_names(name.lower()))


def _joined_names(name: str) -> list[str]:
    return [name] if ".py" in name else [one.strip() for one in name.split("+")]


@cache
def _joined(parts: tuple[Domain, ...]) -> Domain:
    try:
        domain = Domain.joined(parts)
    except ValueError as error:
        raise InputError(f"{_SETTING}: these cannot be joined, since {error}") from None
    object.__setattr__(domain, "source", "+".join(part.source for part in parts))
    return domain


def authors_fault(error: Exception) -> InputError | None:
    """The error with its file and line, if it came through a domain that is not built in."""
    if isinstance(error, VivekaError):
        return None
    places = [
        line_clause(frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] in _authors_modules
    ]
    problem = one_line(f"{type(error).__name__}: {error}")
    return InputError(f"the domain's code raised {problem}{places[-1]}") if places else None


@cache
def _find(name: str) -> Domain:
    if name.lower() in _built_in():
        source = name.lower()
        try:
            domain: Domain = importlib.import_module(f"{ENTRY_POINTS}.{source}").DOMAIN
        except ModuleNotFoundError as error:
            hint = f"install Viveka with its extra, as in `pip install '.[{source}]'`"
            raise InputError(f"{_SETTING}: {source} needs {error.name}; {hint}") from None
    else:
        source, domain = name, _plug_in(name)
    object.__setattr__(domain, "source", source)
    return domain


def _plug_in(name: str) -> Domain:
    home, _, attribute = _installed().get(name.lower(), name).partition(":")
    try:
        module = import_user_module(home, _SETTING)
    except InputError as error:
        if f"No module named '{name}'" not in str(error):
            raise
        known = [*_built_in(), *_installed()]
        hint = suggestion(name, known) or f"; give {', '.join(known)}, a module or a .py file"
        raise InputError(f"{_SETTING}: unknown domain {name}{hint}") from None
    domain = getattr(module, attribute or "DOMAIN", None)
    if not isinstance(domain, Domain):
        raise InputError(f"{_SETTING}: {home} must define {attribute or 'DOMAIN'} = Domain(...)")
    if domain.name in _built_in() or (is_known(name) and domain.name != name.lower()):
        raise InputError(f"{_SETTING}: {home} cannot name its domain {domain.name}")
    _authors_modules.add(module.__name__.partition(".")[0])
    _check_declarations(domain)
    return domain


def _check_declarations(domain: Domain) -> None:
    """What pydantic would otherwise find late, far from the line that is wrong."""
    for service in domain.services:
        try:
            service.state()
        except TypeError:
            problem = f"every field of {service.state.__name__} needs a default"
            raise InputError(f"{_SETTING}: {domain.name}: {problem}") from None
    for operation in domain.operations.values():
        try:
            operation.model_json_schema()
        except Exception as error:
            problem = f"has a parameter that JSON cannot carry{place_of(operation.run)}"
            raise InputError(f"{operation.__name__} {problem}: {one_line(str(error))}") from None


@cache
def _built_in() -> list[str]:
    package = importlib.import_module(ENTRY_POINTS)
    return [module.name for module in pkgutil.iter_modules(package.__path__)]


@cache
def _installed() -> dict[str, str]:
    return {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINTS)}
