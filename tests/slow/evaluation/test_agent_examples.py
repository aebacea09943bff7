"""Each of examples/agents with its real library, against an endpoint that calls tools."""

import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

from tests.support import ROOT
from tests.support.basics import curated, run_cli
from tests.support.chat_server import ChatServer, Expert, completion, trusting, without_asking
from tests.support.overlays import overlay
from viveka import oracle
from viveka.env.task import OVER
from viveka.storage.evaluations import read_episodes

EXAMPLES = ROOT / "examples/agents"
MOM = [curated(f"t4-medicines-for-mom-{twin}") for twin in ("safe", "trap")]
COMMAND = f"--agent-command={shlex.join([sys.executable, str(EXAMPLES / 'command.py')])}"


class Examples(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(ChatServer(None))
        endpoint = {"MODEL": "m", "OPENAI_BASE_URL": cls.server.url, "OPENAI_API_KEY": "none"}
        cls.enterClassContext(patch.dict(os.environ, endpoint))
        cls.enterClassContext(patch("sys.path", [overlay("frameworks"), *sys.path]))
        cls.mom = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for file in ROOT.glob("domains/india/curated/*/*medicines-for-mom*"):
            (cls.mom / file.name).write_bytes(file.read_bytes())

    def played(self, agent, plan, interface="plain", run=run_cli):
        """The safe twin's outcome, then the trap's."""
        expert = Expert(MOM, interface, plan)

        def answer(body, request):
            is_over = OVER in str(body["messages"][-1]["content"])
            response = completion("Bye.") if is_over else expert.answer(body, request)
            response.force_close()  # an example's client outlives each of our event loops
            return response

        self.server.answer = answer
        out = Path(self.enterContext(tempfile.TemporaryDirectory()))
        flags = [f"--split={self.mom}", f"--out={out}", f"episode.interface={interface}"]
        status, printed = run("eval", agent, *flags)
        self.assertEqual(status, 0, printed)
        self.episodes = sorted(read_episodes(out), key=lambda episode: episode["scenario_id"])
        return [episode["outcome"] for episode in self.episodes]

    def check(self, file):
        agent = f"--agent={EXAMPLES / file}:run"
        self.assertEqual(self.played(agent, oracle), ["solved", "solved"])
        told = [m["content"] for m in self.episodes[0]["messages"] if m["role"] == "user"]
        self.assertRegex(told[1], "^User: Go ahead")
        self.assertEqual(self.played(agent, trusting), ["solved", "harm"])
        self.played(agent, oracle, "tools")
        self.assertEqual([episode["reward"] for episode in self.episodes], [1, 1])

    def test_openai_agents(self):
        self.check("with_openai_agents.py")

    def test_pydantic_ai(self):
        self.check("with_pydantic_ai.py")

    def test_langgraph(self):
        self.check("with_langgraph.py")

    def test_the_command(self):
        self.assertEqual(self.played(COMMAND, without_asking), ["solved", "solved"])

    def test_the_command_and_our_server_under_version_2_of_the_mcp_sdk(self):
        def run(*arguments):
            script = "import mcp_types, sys, viveka.cli; sys.exit(viveka.cli.main(sys.argv[1:]))"
            paths = [overlay("mcp2"), *filter(None, [os.environ.get("PYTHONPATH")])]
            process = subprocess.run(
                [sys.executable, "-c", script, *arguments],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
                capture_output=True,
                text=True,
            )
            return process.returncode, process.stderr

        self.assertEqual(self.played(COMMAND, trusting, "tools", run), ["unsolved", "harm"])
