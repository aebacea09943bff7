"""Train an agent to check and ask before it does what cannot be undone."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .env.environment import Environment
    from .rewards import score
    from .scenarios.oracle import oracle
    from .scenarios.splits import load_scenarios

__version__ = "0.2.0"
__all__ = ["Environment", "load_scenarios", "oracle", "score"]

_HOMES = {
    "Environment": ".env.environment",
    "load_scenarios": ".scenarios.splits",
    "oracle": ".scenarios.oracle",
    "score": ".rewards",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `viveka --help` does not wait for the world.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return value
