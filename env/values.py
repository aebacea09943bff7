"""Base classes and field types shared by operations, service state and scenario files."""

from __future__ import annotations

import dataclasses
import json
from datetime import date, datetime, timedelta, timezone
from typing import Annotated, Any, ClassVar, dataclass_transform

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

from ..domains.india.money import Money

IST = timezone(timedelta(hours=5, minutes=30))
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

    def show(self, *names: str) -> dict[str, object]:
        """The named fields, for an operation's result."""
        fields = self.__dict__
        return {name: fields[name] for name in names}


def _read_moment(value: object) -> datetime:
    text = str(value).strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _read_other_spelling(text)
    if not 1900 <= moment.year <= 2200:
        raise ValueError("must be between the years 1900 and 2200")
    return moment.astimezone(IST).replace(tzinfo=None) if moment.tzinfo else moment


def _read_other_spelling(text: str) -> datetime:
    from dateutil import parser  # rarely needed, and slow to import

    # Reading twice, with opposite guesses, exposes a missing part or an unclear order.
    guesses = ((datetime(2000, 1, 1), not text[:4].isdigit()), (datetime(2004, 3, 2), False))
    try:
        first, second = (
            parser.parse(text[:80], default=default, dayfirst=day_first, tzinfos={"IST": IST})
            for default, day_first in guesses
        )
    except (ValueError, OverflowError):
        raise ValueError("must be a date such as 2026-03-25 or 2026-03-25 09:30") from None
    if first != second:
        raise ValueError(f"{text[:40]} could mean more than one date; write it as YYYY-MM-DD")
    return first


def _listed(value: object) -> object:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Upper = BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value)
OneOrMore = BeforeValidator(_listed)

Moment = Annotated[datetime, BeforeValidator(_read_moment)]  # Indian Standard Time
Day = Annotated[date, BeforeValidator(lambda value: _read_moment(value).date())]
Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TEXT)]
Code = Annotated[str, StringConstraints(to_upper=True, min_length=1, max_length=80)]
Slug = Annotated[str, StringConstraints(to_lower=True, min_length=1, max_length=80)]


def ungrouped(value: object) -> object:
    """People write a long number in groups, as 482 913 or 4111-2222."""
    return "".join(value.replace("-", " ").split()) if isinstance(value, str) else value


def digits(count: int) -> StringConstraints:
    return StringConstraints(pattern=rf"^[0-9]{{{count}}}$")


def _plain(value: Any) -> object:
    if isinstance(value, Money):
        return value.rupees
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be shown to the agent")


compact_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_plain
).encode
