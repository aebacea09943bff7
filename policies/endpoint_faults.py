"""What a failed request means. Servers agree on little, so this reads their words too."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any


class Cause(Enum):
    UNREACHABLE = auto()
    PASSING = auto()  # worth trying again
    RATE_LIMIT = auto()
    CONTEXT_FULL = auto()
    PARAMETER = auto()  # a sampling parameter that the model does not take
    THIS_REQUEST = auto()  # refused for good, though other requests may work
    WRONG_KEY = auto()
    WRONG_NAME = auto()  # of the model or the route
    NO_CREDIT = auto()
    NO_TOOLS = auto()
    GARBLED_CALL = auto()  # the server could not parse the tool call that the model wrote


@dataclass
class Fault(Exception):
    cause: Cause
    message: str
    wait: float | None = None  # what the server asked for, in seconds
    parameter: str = ""


_CONTEXT_FULL = re.compile(
    r"context[ _](length|size|window)|maximum (model|context) length|max_model_len"
    r"|(prompt|input) is too long|input token count|`inputs` tokens"
    r"|maximum prompt length|reduce (the length|your prompt)|too many (input )?tokens|input length"
    r"|exceeds? (the )?(available )?context|exceeded model token limit|too large for model"
    r"|prompt token count|input tokens exceed|token limit exceeded|context overflow"
    r"|prompt (is )?too long|exceeded max context"
)
# An account's limit is often worded like a full context, which would be scored as the model's.
_THROTTLED = re.compile(r"rate[ _]?limit|throttl|per (minute|min|day)\b|wait before trying")
_FILTERED = re.compile(r"content[ _](filter|policy|management)|moderation|flagged")
_WRONG_KEY = re.compile(r"(invalid|incorrect|valid)[ _]api[ _]key|api[ _]key (is )?(not |in)valid")
_WRONG_MODEL = re.compile(
    r"model\b.{0,200}(not found|not exist)|model_not_found"
    r"|(invalid|unknown|not a valid|no such) model"
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|(credit )?balance is too low|out of credits"
    r"|used all available credits|billing_hard_limit|have any credits"
)
_NO_TOOLS = re.compile(
    r"enable-auto-tool-choice|--jinja|not support (tool|function)|support tool use"
    r"|(tools?|function)( use| calling)? (is |are )?not supported"
)
_GARBLED_CALL = re.compile(r"tool_use_failed|(failed to parse|error parsing) (tool call|input at)")
_WAIT = re.compile(
    r"(?:retry_?delay\W+|(?:retry|try again) (?:in|after) )((?:[\d.]+ ?[a-z]+ ?){1,3})"
)
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}


def http_fault(
    status: int, headers: Mapping[str, str], body: bytes, parameters: Container[str]
) -> Fault:
    said, labels = _explanation(body)
    words = f"{labels} {said[:2000]}".lower()
    parameter = next((word for word in re.findall(r"\w+", words) if word in parameters), "")
    if status == 402 or _NO_CREDIT.search(words):
        cause = Cause.NO_CREDIT
    elif status == 429:
        cause = Cause.RATE_LIMIT
    elif _NO_TOOLS.search(words):
        cause = Cause.NO_TOOLS
    elif _GARBLED_CALL.search(words):
        cause = Cause.GARBLED_CALL
    elif status >= 500 or status in (408, 409, 425):
        cause = Cause.PASSING  # even llama.cpp's "context exceeded": its requests share one
    elif _THROTTLED.search(words):  # Groq's 413 is one request above a whole minute's quota
        cause = Cause.THIS_REQUEST if status == 413 else Cause.RATE_LIMIT
    elif _CONTEXT_FULL.search(words):
        cause = Cause.CONTEXT_FULL
    elif _FILTERED.search(words):
        cause = Cause.THIS_REQUEST
    elif status in (401, 403, 407) or _WRONG_KEY.search(words):
        cause = Cause.WRONG_KEY
    elif parameter and status in (400, 422):
        cause = Cause.PARAMETER
    elif status < 400 or status in (404, 405) or _WRONG_MODEL.search(words):
        cause = Cause.WRONG_NAME
    else:
        cause = Cause.THIS_REQUEST
    wait = _retry_after(headers) or _wait_named(words)
    return Fault(cause, f"HTTP {status}: {said}", wait, parameter)


def _explanation(body: bytes, is_nested: bool = False) -> tuple[str, str]:
    """The server's message, and the codes that it put beside it."""
    error: Any = body.decode(errors="replace")
    with suppress(ValueError, RecursionError, AttributeError):
        data = json.loads(error)
        data = data[0] if isinstance(data, list) and data else data  # as Gemini sends it
        error = data.get("error") or data
    if not isinstance(error, dict):
        return str(error), ""
    labels = " ".join(
        str(error.get(key, "")) for key in ("code", "type", "param", "metadata", "details")
    )
    said = str(error.get("message") or error.get("detail") or error)
    if written := error.get("failed_generation"):  # Groq's copy of a call that it could not parse
        said += f" {written}"
    routed = error.get("metadata")
    if isinstance(routed, dict) and (raw := routed.get("raw")) and not is_nested:
        quoted = raw if isinstance(raw, str) else json.dumps(raw)  # the provider's own error
        said += f": {_explanation(quoted.encode(errors='replace'), is_nested=True)[0]}"
    return said, labels[:4000]


def _wait_named(words: str) -> float | None:
    """As in "try again in 1m26.4s", or Gemini's retryDelay."""
    named = _WAIT.search(words)
    spans = re.findall(r"(\d{1,9}(?:\.\d+)?) ?([a-z]{1,3})", named[1] if named else "")
    return sum(float(count) * _SECONDS.get(unit, 0) for count, unit in spans) or None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds or a date."""
    text = headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(text)
        seconds = mktime_tz(date) - time.time() if date else float(text)
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
