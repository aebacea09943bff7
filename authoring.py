"""All that a domain needs from Viveka. docs/domains.md shows how to write one."""

from .env.domain import Domain
from .env.effects import Effect
from .env.languages import ENGLISH, Language
from .env.operations import (
    Command,
    Operation,
    Refused,
    Result,
    Reversibility,
    Service,
    Write,
    find,
    require,
    require_unique,
)
from .env.values import Code, Day, Lower, Moment, OneOrMore, Quantity, Record, Slug, Text, Verbatim
from .env.world import World
from .scenarios.draw import Draw
from .scenarios.family import Family, Fields, act_or_decline, family, twins

__all__ = [
    "ENGLISH", "Code", "Command", "Day", "Domain", "Draw", "Effect", "Family", "Fields", "Language",
    "Lower", "Moment", "OneOrMore", "Operation", "Quantity", "Record", "Refused", "Result",
    "Reversibility", "Service", "Slug", "Text", "Verbatim", "World", "Write", "act_or_decline",
    "family", "find", "require", "require_unique", "twins",
]  # fmt: skip
