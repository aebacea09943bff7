"""Show episodes, turns and tokens as they come, since one episode can take many minutes."""

from __future__ import annotations

import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm
from tqdm.contrib.logging import tqdm_logging_redirect

from ..env.scenario import Scenario
from ..policies.base import Player, Policy, Reply

TERMINAL_SECONDS = 0.2
LOG_SECONDS = 30.0


class Progress:
    """The runner only adds to counts. A thread draws them, so it goes on during a long turn."""

    def __init__(self) -> None:
        self.episodes = 0  # ended since this began, the errors among them
        self.errors = 0
        self._policies: list[_Counted] = []

    def counting(self, policy: Policy) -> Policy:
        """Plays as `policy`, which the caller has entered."""
        self._policies.append(_Counted(policy))
        return self._policies[-1]

    @contextmanager
    def shown(self, earlier: int, planned: int) -> Iterator[None]:
        """As a bar in a terminal, and as a whole line now and then in a log."""
        if sys.stderr.isatty():
            with tqdm_logging_redirect(total=planned, initial=earlier, unit="episode") as bar:

                def draw() -> None:
                    bar.n = earlier + self.episodes
                    bar.set_postfix_str(self._counts())

                with _repeating(draw, TERMINAL_SECONDS):
                    yield
        else:
            began = time.monotonic()

            def write() -> None:
                line = tqdm.format_meter(
                    earlier + self.episodes,
                    planned,
                    time.monotonic() - began,
                    unit="episode",
                    bar_format="{percentage:3.0f}% {r_bar}",
                    postfix=self._counts(),
                    initial=earlier,
                )
                print(line, file=sys.stderr, flush=True)

            with _repeating(write, LOG_SECONDS):
                yield

    def _counts(self) -> str:
        turns = sum(policy.turns for policy in self._policies)
        tokens = sum(policy.tokens_written() for policy in self._policies)
        others = {"tokens": tokens, "errors": self.errors}
        shown = [f"{count:,} {name}" for name, count in others.items() if count]
        return ", ".join([f"{turns:,} turns", *shown])


class _Counted(Policy):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.name, **policy.identity)
        self._policy = policy
        self._tokens_replied = 0
        self.turns = 0

    def tokens_written(self) -> int:
        return self._policy.tokens_written() or self._tokens_replied

    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        player = self._policy.start(scenario, system_prompt, chance)

        async def reply(observation: str) -> Reply:
            answer = await player(observation)
            self.turns += answer.text is not None
            self._tokens_replied += answer.completion_tokens
            return answer

        return reply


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
