"""Base classes and field types shared by operations, service state and scenario files."""

from __future__ import annotations

import dataclasses
import json
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import partial
from typing import Annotated, Any, ClassVar, Self, dataclass_transform

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationInfo
from pydantic_core import CoreSchema, core_schema

MAX_TEXT = 4000  # characters


class Data(BaseModel):
    """An immutable value that is checked when it is made."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
    )


@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
class Record:
    """Mutable service state. It is checked when a scenario loads, and cheap to copy after."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, kw_only=True)

    def copier(self) -> Callable[[], Self]:
        """What gives each episode a state of its own. Override it to share what never changes."""
        return partial(pickle.loads, pickle.dumps(self))  # many times quicker than copy.deepcopy

    def faults(self) -> Iterator[str]:
        """Mistakes in a state that cost too much to seek on loading, each as `key: problem`."""
        yield from ()

    def show(self, *names: str) -> dict[str, object]:
        """The named fields, for an operation's result."""
        fields = self.__dict__
        return {name: fields[name] for name in names}


class Quantity:
    """A number with a unit of its own, such as money. A domain subclasses it."""

    __slots__ = ()
    unit: ClassVar[str]  # stands for its type in the prompt

    @classmethod
    def parse(cls, written: object) -> Self:
        """From a number, from text, or from one of its own kind. Raises ValueError."""
        raise NotImplementedError

    @property
    def number(self) -> int | float:
        """As it is shown and saved."""
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls.parse,
            json_schema_input_schema=core_schema.float_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(_plain),
        )


def _read_moment(value: object, info: ValidationInfo) -> datetime:
    """As the domain's clocks show it. The domain is the validation's context."""
    zone = info.context.time_zone if info.context else UTC
    try:
        moment = value if type(value) is datetime else datetime.fromisoformat(str(value).strip())
    except ValueError:
        moment = _read_other_spelling(str(value).strip()[:80], zone)
    if not 1900 <= moment.year <= 2200:
        raise ValueError("must be between the years 1900 and 2200")
    return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment


def _read_other_spelling(text: str, zone: tzinfo) -> datetime:
    from dateutil import parser  # rarely needed, and slow to import

    def read_zone(name: str | None, seconds: int | None) -> tzinfo | None:
        if seconds is not None:
            return timezone(timedelta(seconds=seconds))
        if name and name != zone.tzname(None):
            raise LookupError(name)
        return zone if name else None

    # dateutil takes UTC+5:30 as POSIX does, for five and a half hours behind.
    spelled = re.sub(r"(?i)\b(?:UTC|GMT) ?(?=[+-])", "", text)
    year_leads = text[:4].isdigit()
    may_lead = bool(re.match(r"\d\d?([-/.])\d\d?\1\d\d?\b", text))
    try:
        # Reading it with opposite guesses exposes a missing part or an unclear order.
        readings: set[datetime] = {
            parser.parse(spelled, default=default, tzinfos=read_zone, **order)
            for default, order in (
                (datetime(2000, 1, 1), dict[str, Any](dayfirst=not year_leads)),
                (datetime(2004, 3, 2), dict[str, Any](yearfirst=may_lead)),
                (datetime(2004, 3, 2), dict[str, Any]()),
            )
        }
    except (ValueError, OverflowError):
        raise ValueError("must be a date such as 2026-03-25 or 2026-03-25 09:30") from None
    except LookupError as name:
        raise ValueError(f"the time zone {name} is ambiguous; write it as in -05:00") from None
    if len(readings) > 1:
        raise ValueError(f"{text[:40]} could mean more than one date; write it as YYYY-MM-DD")
    return readings.pop()


def leaves(data: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar in nested data, with the key that it stands under."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from leaves(value, key)
    elif isinstance(data, list | tuple):
        for value in data:
            yield from leaves(value, name)
    else:
        yield name, data


def listed(value: Any) -> Sequence[Any]:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMore = BeforeValidator(listed)

Moment = Annotated[datetime, BeforeValidator(_read_moment)]  # in the domain's time zone
Day = Annotated[date, BeforeValidator(lambda value, info: _read_moment(value, info).date())]
Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TEXT)]
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False)]  # such as a file's contents
Code = Annotated[str, StringConstraints(to_upper=True, min_length=1, max_length=80)]
Slug = Annotated[str, StringConstraints(to_lower=True, min_length=1, max_length=80)]


def _plain(value: Any) -> object:
    if isinstance(value, Quantity):
        return value.number
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be shown to the agent")


compact_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_plain
).encode


def plain_parts(value: object) -> list[object]:
    """The scalars in a value, as an agent is shown them."""
    return [part for _, part in leaves(json.loads(compact_json(value)))]
