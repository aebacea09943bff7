"""Read prose by rule, with no model: whether it asks something, and which values it holds."""

from __future__ import annotations

import calendar
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cache, partial

from .languages import Language

_SENTENCE = re.compile(r"(?:[^.!?।\n]|[.!?](?=\w))*[.!?।\n]?")
_QUOTED = re.compile(r'"[^"\n]{0,400}"|“[^“”\n]{0,400}”')
_QUESTION_MARK = re.compile(r"\?(?!\w)")  # not the one in an address

_ISO_DATE = re.compile(r"(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)(?!\d)")
_NUMERIC_DATE = re.compile(
    r"(?<![\d.])(?P<day>\d\d?)([/.-])(?P<month>\d\d?)\2(?P<year>\d{4})(?!\d)"
)
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?)(?=:\d\d|(?:\.\d\d)? ?[ap]\.?m\b)"
    r"(?:[:.](\d\d)(?::\d\d)?)?(?: ?([ap])\.?m\b)?"
)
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
        months, forms = _date_forms(tuple(languages))
        for form in forms:
            text = form.sub(partial(self._take_date, months), text)
        self._times = {minute for found in _CLOCK.finditer(text) for minute in _minutes(found)}
        numerals = _NUMBER.findall(_CLOCK.sub(" ", text))
        self._numbers = {Decimal(numeral.replace(",", "")) for numeral in numerals}

    def _take_date(self, months: dict[str, int], found: re.Match[str]) -> str:
        """Notes it, and returns what is left in the text. The year is None if none is written."""
        day, month = int(found["day"]), months.get(found["month"]) or int(found["month"])
        if month > 12:  # written month first
            day, month = month, day
        if not (0 < day <= 31 and 0 < month <= 12):
            return found[0]
        self._days.add((int(found["year"]) if found["year"] else None, month, day))
        return " "

    def __contains__(self, value: object) -> bool:
        text = _folded(str(value)).strip()
        if day := _ISO_DATE.match(text):
            year, month, number = map(int, day.groups())
            rest = text[day.end() :].strip(" t")
            is_there = not self._days.isdisjoint({(year, month, number), (None, month, number)})
            if not rest or _CLOCK.fullmatch(rest):
                return is_there and (not rest or rest in self)
        if time := _CLOCK.fullmatch(text):
            return _minutes(time)[0] in self._times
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
    if text.isascii():
        return text
    text = text.replace("\N{DEVANAGARI SIGN NUKTA}", "")  # which many writers leave out
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _minutes(clock: re.Match[str]) -> list[int]:
    """Of the day. A bare 4:30 may be either, since a 24-hour clock would write 04:30."""
    hour, minute = int(clock[1]), int(clock[2] or 0)
    if clock[3]:
        return [60 * (hour % 12 + 12 * (clock[3] == "p")) + minute]
    return [60 * (hour + half) + minute for half in ((0, 12) if len(clock[1]) == 1 else (0,))]


@cache
def _date_forms(languages: tuple[Language, ...]) -> tuple[dict[str, int], list[re.Pattern[str]]]:
    lists = [calendar.month_abbr[1:], *(language.months for language in languages)]
    months = {_folded(name): n for names in lists for n, name in enumerate(names, 1)} | {"sept": 9}
    month = rf"(?P<month>{'|'.join(sorted(months, key=len, reverse=True))})(?![a-z])\.?"
    day, year = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?:,?[ -](?P<year>(?:19|20)\d\d)(?!\d))?"
    day_first = rf"(?<![\d,.:]){day}(?:[ -]| of )?{month}{year}"
    month_first = rf"\b{month} {day}(?![\d:]){year}"
    return months, [_ISO_DATE, _NUMERIC_DATE, re.compile(day_first), re.compile(month_first)]
