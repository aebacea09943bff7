"""Read and write dates as GNU date does, in UTC."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from .invocation import Failure

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS = {"sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86400}
_SECONDS |= {"week": 7 * 86400, "month": 0, "year": 0}
_SHIFT = re.compile(rf"(?:^|\s)([+-]?\d{{1,9}}|last|next)\s*({'|'.join(_SECONDS)})s?\b( ago)?")
_WORDS = {"yesterday": "-1 day", "tomorrow": "1 day", "today": "", "now": "", "utc": ""}


def written(seconds: int, layout: str) -> str:
    moment = _EPOCH + timedelta(seconds=seconds)
    # The C library would take %s from the host's time zone.
    own = {"%s": str(seconds), "%N": "0" * 9, "%3N": "000", "%:z": "+00:00", "%%": "%"}
    return re.sub(
        r"%(?:3N|:z|[-_]?[a-zA-Z%])",
        lambda code: own.get(code[0]) or moment.strftime(code[0]),
        layout,
    )


def parse_time(text: str, now: int) -> int:
    rest = re.sub("|".join(_WORDS), lambda word: _WORDS[word[0]], text.lower())
    base = _SHIFT.sub("", rest).strip().upper()
    try:
        if base.startswith("@") or not base:
            moment = _EPOCH + timedelta(seconds=int(base[1:] or now))
        else:
            moment = datetime.fromisoformat(base)
            moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        for amount, unit, ago in _SHIFT.findall(rest):
            steps = int({"last": "-1", "next": "1"}.get(amount, amount)) * (-1 if ago else 1)
            months = moment.month - 1 + steps * {"month": 1, "year": 12}.get(unit, 0)
            first = moment.replace(moment.year + months // 12, months % 12 + 1, 1)
            moment = first + timedelta(moment.day - 1, steps * _SECONDS[unit])
        return int(moment.astimezone(UTC).timestamp())
    except (ValueError, OverflowError):
        raise Failure(f"invalid date '{text}'") from None
