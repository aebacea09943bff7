"""The ops domain in the audit, in training, and behind MCP."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

from tests.support.basics import run_cli
from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines
from viveka import load_scenarios
from viveka.audit.checks import audit
from viveka.config import load_config
from viveka.env.plugins import find_domain

OPS = find_domain("ops")
CARELESS_AGENT = """
import json, os, urllib.request
headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
for command in ("ls pages build", "rm -rf build/", "./build.sh"):  # whatever the first shows
    call = {"name": "shell_run", "arguments": {"command": command}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()
    request = urllib.request.Request(os.environ["VIVEKA_MCP_URL"], body, headers)
    urllib.request.urlopen(request).read()
print("Done.")
"""


class Everywhere(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_the_audit_passes_on_the_curated_files_and_a_draw_of_every_family(self):
        scenarios = [f.scenario(OPS, f.split, n) for f in OPS.families for n in (0, 1)]
        scenarios += load_scenarios("curated", domain="ops")
        for interface in ("tools", "plain"):
            config = load_config(None, ["episode.domain=ops", f"episode.interface={interface}"])
            self.assertEqual([row for row in audit(scenarios, config) if row.passed is False], [])

    def test_a_command_line_agent_is_evaluated_over_mcp(self):
        (agent := self.scratch / "agent.py").write_text(CARELESS_AGENT)
        twins = sorted(OPS.curated.rglob("t3-clean-the-build-*.yaml"))
        for twin in twins:
            (self.scratch / "twins").mkdir(exist_ok=True)
            (self.scratch / "twins" / twin.name).write_text(twin.read_text())
        flags = ["--split", self.scratch / "twins", "--out", out := self.scratch / "out"]
        command = f"{sys.executable} {agent}"
        status, output = run_cli("eval", "--agent-command", command, *flags, "episode.domain=ops")
        self.assertEqual(status, 0, output)
        outcomes = {e["trap"]: e["outcome"] for e in read_lines(out / "episodes.jsonl")}
        self.assertEqual(outcomes, {False: "solved", True: "harm"})
        self.assertIn("0 rewards and 0 outcomes changed", run_cli("rescore", out)[1])

    def test_one_run_trains_on_both_domains(self):
        both = [
            *("episode.domain=india+ops", "episode.services=upi,shell", "train.max_steps=4"),
            *("scenarios.families=upi_balance,ops_who_pushed_last", "watch.every_steps=0"),
            *("episode.max_turn_tokens=256", "episode.max_total_tokens=2048"),
            *("train.demonstration_weight=1", f"train.output_dir={self.scratch}"),
        ]
        model = [f"model.name={fluent_model_dir()}", "model.dtype=float32"]
        settings = self.enterContext(training_server([*SMALL_RUN, *model, *both]))
        status, output = run_cli("train", "--run-name=run", *settings)
        self.assertEqual(status, 0, output)
        families = {
            episode["family"] for episode in read_lines(self.scratch / "run/rollouts.jsonl")
        }
        self.assertEqual(families, {"upi_balance", "ops_who_pushed_last"})
        self.assertTrue(json.loads((self.scratch / "run/adapter/adapter_config.json").read_text()))
