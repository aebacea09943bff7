"""`viveka eval` as a real process that is stopped in mid-run."""

import asyncio
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from tests.support.basics import run_cli
from tests.support.chat_server import ChatServer, Expert, completion
from viveka.config import default_config
from viveka.evaluation.selection import select_scenarios
from viveka.storage.evaluations import read_episodes, read_summary

LIMIT = 40


class StopTest(unittest.TestCase):
    def test_nothing_is_lost_or_played_twice(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        expert = Expert(select_scenarios("dev", LIMIT, default_config()))
        stalled = threading.Event()

        def answer(body, _):
            return completion(expert(body["messages"]))

        def answer_a_few(body, request):
            if len(server.requests) <= 40:
                return answer(body, request)
            stalled.set()
            return asyncio.sleep(600)

        with ChatServer(answer) as server:
            command = ["eval", "--model=m", f"--base-url={server.url}", "--split=dev"]
            command += [f"--limit={LIMIT}", "eval.concurrency=4"]
            self.assertEqual(run_cli(*command, "--out", root / "unbroken")[0], 0)

            out, saved = root / "broken", 0
            command += ["--out", out]
            server.answer = answer_a_few
            for stop, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)):
                server.requests.clear()
                stalled.clear()
                with subprocess.Popen(
                    [sys.executable, "-m", "viveka", *command],
                    stderr=subprocess.PIPE,
                    text=True,
                    # A job in the background would otherwise pass on that it ignores Ctrl-C.
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                ) as process:
                    try:
                        self.assertTrue(stalled.wait(120))
                        self.assertIn("another viveka command", run_cli(*command)[1])
                    finally:
                        process.send_signal(stop)
                    self.assertNotIn("Traceback", process.communicate()[1])
                self.assertEqual(process.returncode, status)
                before, saved = saved, len(list(read_episodes(out)))
                self.assertGreater(saved, before)

            server.requests.clear()
            server.answer = answer
            self.assertEqual(run_cli(*command)[0], 0)
        played_now = list(read_episodes(out))[saved:]
        self.assertEqual(len(server.requests), sum(len(e["turns"]) for e in played_now))
        self.assertEqual(read_summary(out), read_summary(root / "unbroken"))
