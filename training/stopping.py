"""SIGTERM and Ctrl-C, held back until the weights are those of a whole step."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class Stopped(KeyboardInterrupt):
    """Its one argument is the signal's number."""


@dataclass
class _Signals:
    received: int | None = None
    may_raise: bool = True

    def handle(self, number: int, _: object) -> None:
        self.received = number
        self.raise_if_due()

    def raise_if_due(self) -> None:
        if self.received and self.may_raise:
            self.may_raise = False  # launchers pass a signal on, so it often comes twice
            raise Stopped(self.received)


_signals = _Signals()


@contextmanager
def signals_raise_stopped() -> Iterator[None]:
    _signals.received, _signals.may_raise = None, True
    previous = {n: signal.signal(n, _signals.handle) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        _signals.received = None
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def interruptible(allowed: bool = True) -> Iterator[None]:
    """Says whether the block may be abandoned. If not, a signal waits for one that may."""
    outside, _signals.may_raise = _signals.may_raise, allowed
    try:
        _signals.raise_if_due()
        yield
    finally:
        _signals.may_raise = outside
