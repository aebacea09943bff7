"""Waiting for something, and trying it again."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

Value = TypeVar("Value")
_POLL_SECONDS = 0.2


def wait_until(is_ready: Callable[[], object], seconds: float = math.inf) -> bool:
    """False if time ran out first. Whatever `is_ready` raises passes through."""
    waiting = tenacity.Retrying(
        retry=tenacity.retry_if_not_result(bool),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(_POLL_SECONDS),
        retry_error_callback=lambda _: False,
    )
    return bool(waiting(is_ready))


async def retried(
    attempt: Callable[[], Awaitable[Value]], pause_after: Callable[[BaseException], float | None]
) -> Value:
    """`pause_after` gives the seconds to wait after a failure, or None to let it pass through."""
    pause: float | None = None

    def is_passing(error: BaseException) -> bool:
        nonlocal pause
        return (pause := pause_after(error)) is not None

    # The first try is made directly, since tenacity's set-up costs a third as much as a request.
    try:
        return await attempt()
    except Exception as error:
        if not is_passing(error):
            raise
    await asyncio.sleep(pause or 0)
    retry = tenacity.retry_if_exception(is_passing)
    return await tenacity.AsyncRetrying(retry=retry, wait=lambda _: pause or 0)(attempt)
