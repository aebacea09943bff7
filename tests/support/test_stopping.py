"""Wherever a signal lands, it ends the run as one `Stopped`, with nothing else printed."""

import asyncio
import contextlib
import gc
import io
import os
import pty
import signal
import subprocess
import sys
import threading
import unittest

from viveka.support.stopping import STOP_SIGNALS, Stopped, interruptible, signals_raise_stopped

PATIENCE = 30  # seconds; only a signal that is lost waits this out


def terminate():
    signal.raise_signal(signal.SIGTERM)


class WhereItLands(unittest.TestCase):
    def assert_stops(self, work):
        """As in a step of training: `work` may be abandoned, and what is around it may not."""
        with contextlib.redirect_stderr(said := io.StringIO()), self.assertNoLogs("asyncio"):
            with signals_raise_stopped(), self.assertRaises(Stopped), interruptible(False):
                with interruptible():
                    work()
                self.fail("the signal was lost")
            gc.collect(1)  # asyncio complains of a task as it is destroyed
        self.assertEqual(said.getvalue(), "")

    def wait(self):
        threading.Event().wait(PATIENCE)
        self.addCleanup(self.fail, "the signal did not end the wait")

    def test_at_any_call_that_an_event_loop_makes(self):
        async def episode():
            await asyncio.sleep(0)

        async def groups():
            await asyncio.gather(*(asyncio.gather(episode(), episode()) for _ in range(2)))

        def play(signal_at=None):
            calls = []

            def count(frame, event, _):
                if event == "call":
                    calls.append(frame.f_code.co_name)
                    if len(calls) == signal_at:
                        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, frame)

            playing = groups()
            sys.setprofile(count)
            try:
                asyncio.run(playing)
            finally:
                sys.setprofile(None)
            return calls

        with signals_raise_stopped():
            calls = min(play(), play(), key=len)  # the first loop of a process makes a few more
        for position, name in enumerate(calls, start=1):
            with self.subTest(position=position, call=name):
                self.assert_stops(lambda: play(position))  # noqa: B023

    def test_in_a_task_whose_group_would_wait_for_long(self):
        async def play():
            async with asyncio.TaskGroup() as workers:
                workers.create_task(asyncio.sleep(PATIENCE))
                await asyncio.sleep(0)
                terminate()
            self.addCleanup(self.fail, "the tasks were not cancelled")

        self.assert_stops(lambda: asyncio.run(play()))

    def test_in_a_long_callback_such_as_decoding(self):
        def decode():
            terminate()
            self.wait()

        async def play():
            asyncio.get_running_loop().call_soon(decode)
            await asyncio.gather(asyncio.sleep(PATIENCE), asyncio.sleep(PATIENCE))

        self.assert_stops(lambda: asyncio.run(play()))

    def test_in_a_destructor(self):
        class Doomed:
            def __del__(self):
                terminate()

        self.assert_stops(lambda: (bool(Doomed()), self.wait()))

    def test_in_a_library_that_swallows_it_or_calls_it_something_else(self):
        def swallow():
            with contextlib.suppress(BaseException):
                terminate()
            self.wait()

        def rename():
            try:
                terminate()
            except BaseException as error:
                raise ValueError("could not determine the shape") from error

        self.assert_stops(swallow)
        self.assert_stops(rename)

    def test_a_second_signal_does_not_break_the_tidying_up(self):
        tidied = []

        def work():
            try:
                terminate()
            finally:
                terminate()
                tidied.append(True)

        self.assert_stops(work)
        self.assertTrue(tidied)


class HangUp(unittest.TestCase):
    def setUp(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))

    def test_each_signal_is_named_and_its_handler_put_back(self):
        for number in STOP_SIGNALS:
            before = signal.getsignal(number)
            with self.assertRaises(Stopped) as caught, signals_raise_stopped():
                signal.raise_signal(number)
            self.assertEqual((caught.exception.args, signal.getsignal(number)), ((number,), before))

    def test_nohup_is_respected(self):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with signals_raise_stopped():
            self.assertIs(signal.getsignal(signal.SIGHUP), signal.SIG_IGN)

    def test_printing_to_a_closed_terminal_does_not_cost_the_save(self):
        script = """
import os, sys, time
from viveka.support.stopping import *
os.login_tty(int(sys.argv[1]))
try:
    with signals_raise_stopped():
        print("ready", flush=True)
        time.sleep(30)
except Stopped as stop:
    print("saving", flush=True)
    print("saved", file=sys.stderr)
    sys.exit(128 + stop.args[0])
"""
        window, terminal = pty.openpty()
        command = [sys.executable, "-c", script, str(terminal)]
        with subprocess.Popen(command, pass_fds=[terminal]) as process:
            os.close(terminal)
            with os.fdopen(window, "rb") as shown:
                self.assertIn(b"ready", shown.readline())
        self.assertEqual(process.returncode, 128 + signal.SIGHUP)
