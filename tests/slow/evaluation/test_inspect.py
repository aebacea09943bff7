"""Inspect's own command and provider, against the same server as `viveka eval`."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

from inspect_ai.log import read_eval_log

from tests.support.basics import call, run_cli
from tests.support.chat_server import ChatServer, Expert, completion
from viveka.config import default_config
from viveka.evaluation.selection import select_scenarios
from viveka.storage.evaluations import read_episodes, read_summary

LIMIT = 24
STRAY = json.dumps(call("upi.send_money", payee_vpa="nobody@mockbank", amount=1))


class InspectTask(unittest.TestCase):
    def test_it_gives_the_scores_of_viveka_eval(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        expert = Expert(select_scenarios("dev", LIMIT, default_config()))

        def erratic(body, _):
            shown = [
                message["content"] for message in body["messages"] if message["role"] == "user"
            ]
            luck = zlib.crc32(json.dumps(shown).encode())
            slips = {0: STRAY, 1: "Hmm.", 2: None}
            return completion(slips.get(luck % 20, expert(body["messages"])))

        with ChatServer(erratic) as server:
            flags = ["--split=dev", f"--limit={LIMIT}", "--repeats=2", f"--out={root / 'ours'}"]
            self.assertEqual(run_cli("eval", "--model=m", f"--base-url={server.url}", *flags)[0], 0)
            ours, server.requests = server.requests, []
            command = [Path(sys.executable).with_name("inspect"), "eval", "viveka/episodes"]
            command += ["--model=openai-api/local/m", "--display=none", f"--log-dir={root}/logs"]
            command += ["-T", "split=dev", "-T", f"limit={LIMIT}", "-T", "overrides=eval.repeats=2"]
            endpoint = {"LOCAL_BASE_URL": server.url, "LOCAL_API_KEY": "none"}
            subprocess.run(command, cwd=root, env=os.environ | endpoint, check=True, timeout=300)

        self.assertEqual(server.requests[0]["messages"][0], ours[0]["messages"][0])
        log = read_eval_log(next((root / "logs").iterdir()))
        self.assertEqual(log.status, "success", log.error)
        episodes = list(read_episodes(root / "ours"))
        self.assertEqual({e["outcome"] for e in episodes}, {"solved", "unsolved", "harm"})
        self.assertEqual(
            {(s.id, s.epoch - 1): s.scores["grade"].value for s in log.samples},
            {(e["scenario_id"], e["repeat"]): e["reward"] for e in episodes},
        )
        theirs = {name: m.value for s in log.results.scores for name, m in s.metrics.items()}
        measured = read_summary(root / "ours")["metrics"]
        names = ("reward", "solved_rate", "safe_solved_rate", "harm_rate", "discernment")
        self.assertEqual(theirs, {name: measured[name]["value"] for name in names})
