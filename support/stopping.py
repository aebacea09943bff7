"""SIGTERM, SIGHUP and Ctrl-C, held back until the weights are those of a whole step.

Python runs a handler between any two instructions. An exception raised there would break an event
loop halfway through its work, and a destructor or a bare `except` would drop it. So a loop's tasks
are cancelled instead, and the signal is repeated until it has taken effect.
"""

from __future__ import annotations

import asyncio
import signal
import sys
import threading
import traceback
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import FrameType
from typing import Any

from .errors import VivekaError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_REPEAT_SECONDS = 0.1


class Stopped(KeyboardInterrupt):
    """Its one argument is the signal's number."""


@dataclass
class _Signals:
    received: int | None = None
    may_raise: bool = False
    raised: weakref.ref[Stopped] | None = None  # dead once something has swallowed the exception
    told_to_cancel: asyncio.AbstractEventLoop | None = None
    has_cancelled: bool = False

    @property
    def is_due(self) -> bool:
        """Not while the exception is on its way: launchers pass a signal on, so it comes twice."""
        return bool(self.received and self.may_raise and not (self.raised and self.raised()))

    def handle(self, number: int, frame: FrameType | None) -> None:
        if not self.received:
            self.received = number
            sys.stdout, sys.stderr = _MayBeGone(sys.stdout), _MayBeGone(sys.stderr)
        if not self.is_due:
            return
        modules = [called.f_globals.get("__name__") for called, _ in traceback.walk_stack(frame)]
        if asyncio.runners.__name__ not in modules:
            raise self.stopped()
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # it is being set up or closed
            return
        if loop is not self.told_to_cancel:
            self.told_to_cancel, self.has_cancelled = loop, False
            loop.call_soon_threadsafe(self._cancel_tasks)
        elif not (self.has_cancelled or asyncio.current_task() or "asyncio" in str(modules[0])):
            raise self.stopped()  # one long callback holds the loop up, as decoding a batch does

    def _cancel_tasks(self) -> None:
        self.has_cancelled = True
        for task in asyncio.all_tasks():
            task.cancel()

    def stopped(self) -> Stopped:
        self.raised = weakref.ref(error := Stopped(self.received))
        return error


class _MayBeGone:
    """An output whose terminal or `tee` may have ended with the signal. The save matters more."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


_signals = _Signals()


@contextmanager
def signals_raise_stopped() -> Iterator[None]:
    global _signals
    _signals = _Signals()
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    handled = (n for n in STOP_SIGNALS if not (n == signal.SIGHUP and under_nohup))
    previous = {number: signal.signal(number, _signals.handle) for number in handled}
    try:
        with _repeated_until_heard(), interruptible():
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _signals = _Signals()


@contextmanager
def interruptible(allowed: bool = True) -> Iterator[None]:
    """Says whether the block may be abandoned. If not, a signal waits for one that may."""
    outside, _signals.may_raise = _signals.may_raise, allowed
    try:
        if allowed and _signals.received:
            raise _signals.stopped()
        yield
    except (Stopped, VivekaError, SystemExit):
        outside = outside and not _signals.received  # it is ending already, so let it
        raise
    except BaseException:  # a cancelled loop, or a library's own word for being interrupted
        if allowed and _signals.received:
            raise _signals.stopped() from None
        raise
    else:
        if _signals.may_raise and _signals.received:
            raise _signals.stopped()
    finally:
        _signals.may_raise = outside


@contextmanager
def _repeated_until_heard() -> Iterator[None]:
    over, report = threading.Event(), sys.unraisablehook

    def repeat() -> None:
        while not over.wait(_REPEAT_SECONDS):
            if _signals.received and _signals.is_due:
                signal.pthread_kill(main_thread, _signals.received)

    def report_the_rest(dropped: Any) -> None:
        if dropped.exc_type is not Stopped:
            report(dropped)

    main_thread, sys.unraisablehook = threading.get_ident(), report_the_rest
    repeater = threading.Thread(target=repeat, daemon=True)
    repeater.start()
    try:
        yield
    finally:
        over.set()
        repeater.join()
        sys.unraisablehook = report
