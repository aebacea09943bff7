"""How a model is told of the actions, how its message becomes one, and how results go back.

The world and the grader see only actions, so they are the same under every interface.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..actions import Action
from ..domain import Domain
from ..operations import Result, Service


@dataclass(frozen=True)
class Interface:
    prompt: Callable[[Domain, tuple[str, ...], bool], str]  # episode.services and brief_prompt
    read: Callable[[str, Domain, Mapping[str, Service]], Action]  # raises UnusableAction
    write: Callable[[Mapping[str, Any]], str]  # a scripted action, as a model would send it
    show: Callable[[Result], str]
