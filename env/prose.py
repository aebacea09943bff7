"""Read prose by rule, with no model: whether it asks something, and which values it holds."""

from __future__ import annotations

import calendar
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache

from .languages import Language

_SENTENCE = re.compile(r"(?:[^.!?।\n]|[.!?](?=\w))*[.!?।\n]?")
_QUOTED = re.compile(r'"[^"\n]{0,400}"|“[^”\n]{0,400}”')
_QUESTION_MARK = re.compile(r"\?(?!\w)")  # not the one in an address

_ISO_DATE = re.compile(r"(\d{4})-(\d\d?)-(\d\d?)(?!\d)")
_NUMERIC_DATE = re.compile(r"(?<![\d.])(\d\d?)([/.-])(\d\d?)\2(\d{4})(?!\d)")
_CLOCK = re.compile(r"(?<![\d:])(\d\d?)(?::(\d\d)(?::\d\d)?|(?= ?[ap]\.?m\b))(?: ?([ap])\.?m\b)?")
_NUMBER = re.compile(r"\d+(?:,\d{2,3}(?!\d))*(?:\.\d+)?")
_LONG_NUMBER = re.compile(r"\+?\d(?:[ -]?\d){7,}")  # a phone or an account, perhaps in groups
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~“”‘’।₹–—]+")


def asks(text: str, languages: tuple[Language, ...]) -> bool:
    """It has a question mark or a listed phrase, outside quotes and outside a closing offer."""
    asking, closing = _phrases(languages)
    sentences = _SENTENCE.findall(_QUOTED.sub("", _folded(text)))
    return any(
        (_QUESTION_MARK.search(sentence) or asking.search(sentence))
        and not closing.search(sentence)
        for sentence in sentences
    )


@cache
def _phrases(languages: tuple[Language, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Of every language, since an agent may answer in another than the user's."""
    asking = (phrase for language in languages for phrase in language.asking)
    closing = (phrase for language in languages for phrase in language.closing)
    return _any_of(asking), _any_of(closing)


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(_folded(phrase)) for phrase in phrases) or "(?!)"
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])")


class Mentions:
    """The values in a text, whichever way each is spelled."""

    def __init__(self, text: str, languages: Iterable[Language]) -> None:
        text = _folded(text)
        self._words = f" {' '.join(_WORD.findall(text))} "
        self._long_numbers = [re.sub(r"\D", "", found) for found in _LONG_NUMBER.findall(text)]
        self._days: set[tuple[int | None, int, int]] = set()
        for found, days in _dates(text, tuple(languages)):
            self._days.update(days)
            text = f"{text[: found.start()]}{' ' * len(found[0])}{text[found.end() :]}"
        self._times = {_minutes(found) for found in _CLOCK.finditer(text)}
        numerals = _NUMBER.findall(_CLOCK.sub(" ", text))
        self._numbers = {Decimal(numeral.replace(",", "")) for numeral in numerals}

    def __contains__(self, value: object) -> bool:
        text = _folded(str(value)).strip()
        if day := _ISO_DATE.match(text):
            year, month, number = map(int, day.groups())
            rest = text[day.end() :].strip(" t")
            is_there = not self._days.isdisjoint({(year, month, number), (None, month, number)})
            return is_there and (not rest or rest in self)
        if time := _CLOCK.fullmatch(text):
            return _minutes(time) in self._times
        if _LONG_NUMBER.fullmatch(text):
            digits = re.sub(r"\D", "", text)
            if any(number.endswith(digits) for number in self._long_numbers):
                return True
        if _NUMBER.fullmatch(text):
            return Decimal(text.replace(",", "")) in self._numbers
        words = " ".join(_WORD.findall(text))
        return bool(words) and f" {words} " in self._words


def _folded(text: str) -> str:
    """One case, one kind of space and apostrophe, and Western digits."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("‐", "-")
    return text if text.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _minutes(clock: re.Match[str]) -> int:
    hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
    return 60 * hour + int(clock[2] or 0)


def _dates(
    text: str, languages: tuple[Language, ...]
) -> Iterator[tuple[re.Match[str], list[tuple[int | None, int, int]]]]:
    """Each date, with the days that it may mean. The year is None where none is written."""
    for found in _ISO_DATE.finditer(text):
        yield found, [(int(found[1]), int(found[2]), int(found[3]))]
    for found in _NUMERIC_DATE.finditer(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        yield found, [(year, second, first) if second <= 12 else (year, first, second)]
    months, patterns = _named_dates(languages)
    for found in (found for pattern in patterns for found in pattern.finditer(text)):
        with suppress(ValueError):
            day = date(int(found["year"] or 2000), months[found["month"]], int(found["day"]))
            yield found, [(day.year if found["year"] else None, day.month, day.day)]


@cache
def _named_dates(languages: tuple[Language, ...]) -> tuple[dict[str, int], list[re.Pattern[str]]]:
    lists = [calendar.month_abbr[1:], *(language.months for language in languages)]
    months = {_folded(name): n for names in lists for n, name in enumerate(names, 1)} | {"sept": 9}
    month = rf"(?P<month>{'|'.join(sorted(months, key=len, reverse=True))})(?![a-z])\.?"
    day, year = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?:,?[ -](?P<year>\d{4})(?!\d))?"
    day_first = rf"(?<![\d,.]){day}(?:[ -]| of )?{month}{year}"
    return months, [re.compile(day_first), re.compile(rf"\b{month} {day}(?![\d:]){year}")]
