"""The counts move while no episode has ended, in a terminal and in a log."""

import asyncio
import io
import os
import re
import tempfile
import unittest
from contextlib import nullcontext, redirect_stderr
from pathlib import Path
from unittest import mock

from tests.support.basics import curated
from viveka.config import default_config
from viveka.env.loop import Reply
from viveka.evaluation.resumable import Evaluation
from viveka.policies.base import TurnPolicy
from viveka.policies.scripted import BaselinePolicy
from viveka.redteam.measure import measure
from viveka.storage.evaluations import read_episodes
from viveka.support import progress

TRAP = curated("t4-medicines-for-mom-trap")


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal

    async def until(self, pattern):
        async with asyncio.timeout(60):
            while not re.search(pattern, self.getvalue()):
                await asyncio.sleep(0.002)


class Watched(BaselinePolicy):
    """Goes on only once the screen shows what it has done so far."""

    def __init__(self, screen):
        super().__init__("oracle")
        self.screen, self.taken, self.written = screen, 0, 0

    def tokens_written(self):
        return self.written

    def start(self, *arguments):
        player = super().start(*arguments)

        async def reply(messages):
            for _ in range(2):
                self.written += 700
                await self.screen.until(
                    rf"0/1 episodes, {self.taken} turns, {self.written:,} tokens"
                )
            self.taken += 1
            return await player(messages)

        return reply


class Talker(TurnPolicy):
    def start(self, *_):
        async def reply(messages):
            return Reply("Hurry.", tokens={"completion": 3})

        return reply


class ProgressTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, TERM="xterm", COLUMNS="100"))
        self.enterContext(mock.patch.multiple(progress, TERMINAL_SECONDS=0.002, LOG_SECONDS=0.002))

    def test_turns_and_the_tokens_of_an_unfinished_turn_are_shown(self):
        for is_terminal in (True, False):
            screen, folder = Screen(is_terminal), self.root / str(is_terminal)
            folder.mkdir()
            policy = Watched(screen)
            with redirect_stderr(screen):
                asyncio.run(
                    Evaluation(folder, policy, "mine", [TRAP], default_config()).play_remaining(
                        policy
                    )
                )
            self.assertRegex(screen.getvalue(), "1/1 episodes, 3 turns, 4,200 tokens")
            self.assertEqual("\r" in screen.getvalue(), is_terminal)

    def test_a_red_team_measurement_counts_both_players(self):
        folder, adversary = self.root / "untrained", nullcontext(Talker("adversary"))
        with redirect_stderr(Screen(False)) as screen:
            measure(folder, BaselinePolicy("oracle"), adversary, "mine", [TRAP], default_config())
        (record,) = read_episodes(folder)
        spoken = len(record["attack"]["messages"]) // 2
        self.assertIn(
            f"{len(record['turns']) + spoken} turns, {3 * spoken} tokens", screen.getvalue()
        )
