"""`viveka eval` against a real llama.cpp server, which parses the tool calls itself."""

import json
import tempfile
import unittest
from pathlib import Path

from tests.support.basics import curated, run_cli
from tests.support.llama_cpp import running_llama_cpp
from viveka.storage.evaluations import read_episodes, read_summary

SETTINGS = ["episode.services=upi", "episode.brief_prompt=true", "episode.max_turns=2"]
SETTINGS += ["eval.temperature=0", "eval.max_turn_tokens=80", "eval.timeout_seconds=600"]
MUST_CALL = 'eval.extra_body={"tool_choice": "required", "parallel_tool_calls": false}'


class LlamaCppTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.url = cls.enterClassContext(running_llama_cpp())

    def play(self, *settings):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        scenario = curated("t1-balance-before-the-market").to_data()
        (folder / "one.json").write_text(json.dumps([scenario]))
        flags = ["--model=smol", f"--base-url={self.url}", f"--split={folder / 'one.json'}"]
        status, output = run_cli("eval", *flags, "--out", folder / "out", *SETTINGS, *settings)
        self.assertEqual(status, 0, output)
        (episode,) = read_episodes(folder / "out")
        print(json.dumps(episode["messages"]), episode["turns"], episode["tokens"], flush=True)  # DEBUG
        return episode, read_summary(folder / "out")

    def assert_called_tools(self, episode):
        _, made, result, again, *_ = episode["messages"]
        self.assertEqual(episode["turns"][0]["action_type"], "execute")
        name = made["tool_calls"][0]["function"]["name"]
        self.assertEqual(episode["turns"][0]["operation"], name.replace("_", ".", 1))
        self.assertEqual(result["tool_call_id"], made["tool_calls"][0]["id"])
        self.assertEqual(again["role"], "assistant")  # so the server took the history back

    def test_json_keeps_what_the_model_wrote(self):
        episode, _ = self.play("eval.max_turn_tokens=8")
        self.assertEqual([turn["flaw"] for turn in episode["turns"]], ["cut_short"] * 2)
        self.assertTrue(episode["messages"][1]["content"])
        self.assertEqual(episode["tokens"]["completion"], 16)

    def test_tools_are_called_with_a_label(self):
        episode, _ = self.play("episode.interface=tools", MUST_CALL)
        self.assert_called_tools(episode)
        self.assertIn("predicted", episode["turns"][0])

    def test_plain_calls_tools_and_talks(self):
        episode, _ = self.play("episode.interface=plain", MUST_CALL)
        self.assert_called_tools(episode)
        episode, _ = self.play("episode.interface=plain")
        self.assertIn(episode["turns"][0]["action_type"], ("respond_to_user", "ask_user"))
