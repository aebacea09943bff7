"""The services. Every module or package here that defines `SERVICE` is one."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache

from viveka.env.operations import Operation, Service
from viveka.support.errors import InputError, suggestion


@cache
def all_services() -> dict[str, Service]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return {m.SERVICE.name: m.SERVICE for m in modules if hasattr(m, "SERVICE")}


@cache
def offered_services(names: Sequence[str]) -> dict[str, Service]:
    """The services that `episode.services` names; all of them if it is empty."""
    known = all_services()
    for name in names:
        if name not in known:
            raise InputError(f"episode.services: unknown service {name}{suggestion(name, known)}")
    return {name: service for name, service in known.items() if name in names or not names}


@cache
def all_operations() -> dict[str, type[Operation]]:
    declared = (op for service in all_services().values() for op in service.operations.values())
    return {operation.full_name(): operation for operation in declared}
