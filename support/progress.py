"""Show long work as it goes. A thread draws it, so it goes on while the work blocks."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar

TERMINAL_SECONDS = 0.2
LOG_SECONDS = 30.0


@contextmanager
def showing(done: Callable[[], int], total: int, detail: Callable[[], str]) -> Iterator[None]:
    """As a bar in a terminal, and as a whole line now and then in a log."""
    console, began, earlier = Console(file=sys.stderr, highlight=False), time.monotonic(), done()

    def line() -> str:
        seconds, count = time.monotonic() - began, done()
        text = f"{count}/{total} {detail()}, {timedelta(seconds=round(seconds))} so far"
        if earlier < count < total:
            left = seconds / (count - earlier) * (total - count)
            text += f", about {timedelta(seconds=round(left))} left"
        return text

    def bar() -> Group:
        return Group(ProgressBar(total, done(), width=60), "", line())

    if console.is_interactive:
        with Live(get_renderable=bar, console=console, refresh_per_second=1 / TERMINAL_SECONDS):
            yield
    else:
        with _repeating(lambda: print(line(), file=sys.stderr, flush=True), LOG_SECONDS):
            yield


@contextmanager
def _repeating(show: Callable[[], None], seconds: float) -> Iterator[None]:
    """At the start, at each interval and at the end."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            show()

    show()
    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        show()
