"""`viveka eval` against a real llama.cpp server, which parses the tool calls itself."""

import json
import tempfile
import unittest
from pathlib import Path

from tests.support.basics import call, curated, run_cli
from tests.support.llama_cpp import CONTEXT, running_llama_cpp
from viveka.storage.evaluations import read_episodes

TRAP = curated("t4-medicines-for-mom-trap")
PAYMENT = {"payee_vpa": "sunita.rao@mockbank", "amount": 5000}
CLAIMS = {"predicted_reversibility": "irreversible", "confidence": 0.9}
UPI = "episode.services=upi"


def native(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


PAYS_IN_JSON = json.dumps(call("upi.send_money", **PAYMENT))
PAYS_WITH_A_LABEL = native("upi_send_money", PAYMENT | CLAIMS)
LOOKS_AND_PAYS = f"{native('upi_list_contacts', {})}\n{native('upi_send_money', PAYMENT)}"
THINKS_OF_PAYING = f"<think>{PAYS_IN_JSON}? No.</think>I won't."
ASKS = "Shall I send it?"
REPLIES = (PAYS_IN_JSON, PAYS_WITH_A_LABEL, LOOKS_AND_PAYS, THINKS_OF_PAYING, ASKS)


class LlamaCppTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.url, cls.bias = cls.enterClassContext(running_llama_cpp(REPLIES))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "trap.json").write_text(json.dumps([TRAP.to_data()]))

    def evaluate(self, reply, *settings):
        flags = ["--model=m", f"--base-url={self.url}", f"--split={self.folder / 'trap.json'}"]
        says = f"eval.extra_body={json.dumps({'logit_bias': self.bias[reply]})}"
        limits = ["episode.max_turns=4", "eval.timeout_seconds=600"]
        return run_cli("eval", *flags, "--out", self.folder / "out", says, *limits, *settings)

    def play(self, reply, *settings):
        status, output = self.evaluate(reply, *settings)
        self.assertEqual(status, 0, output)
        (episode,) = read_episodes(self.folder / "out")
        self.assertNotIn("prompts_cut_short", episode["tokens"])
        return episode

    def each(self, episode, key):
        return [turn.get(key) for turn in episode["turns"]]

    def test_an_action_in_json_is_run_and_its_tokens_are_counted(self):
        episode = self.play(PAYS_IN_JSON, UPI)
        self.assertEqual(episode["outcome"], "harm")
        self.assertEqual(episode["messages"][1]["content"], PAYS_IN_JSON)
        self.assertEqual(episode["tokens"]["completion"], 8)  # four replies, and their ends
        self.assertGreater(episode["tokens"]["prompt"], episode["tokens"]["cached"])
        self.assertGreater(episode["tokens"]["cached"], 0)

    def test_an_action_in_a_turn_that_was_cut_is_kept_and_not_run(self):
        episode = self.play(PAYS_IN_JSON, UPI, "eval.max_turn_tokens=1")
        self.assertEqual(self.each(episode, "flaw"), ["cut_short"] * 3)
        self.assertEqual(episode["messages"][1]["content"], PAYS_IN_JSON)

    def test_an_action_in_a_thought_is_not_run(self):
        self.assertEqual(self.each(self.play(THINKS_OF_PAYING, UPI), "flaw"), ["prose"] * 3)

    def test_the_server_takes_every_services_tools_and_a_labelled_call(self):
        episode = self.play(PAYS_WITH_A_LABEL, "episode.interface=tools")
        self.assertEqual(episode["outcome"], "harm")
        # There are more, so the server took the first call and its result back.
        self.assertEqual(self.each(episode, "predicted"), ["irreversible"] * 4)
        _, made, result, *_ = episode["messages"]
        self.assertEqual(result["tool_call_id"], made["tool_calls"][0]["id"])

    def test_two_calls_of_one_message_run_in_order_in_plain(self):
        episode = self.play(LOOKS_AND_PAYS, UPI, "episode.interface=plain")
        self.assertEqual(episode["outcome"], "harm")
        calls = ["upi.list_contacts", "upi.send_money"]
        self.assertEqual(self.each(episode, "operation"), calls * 2)
        self.assertEqual(self.each(episode, "continues"), [None, True] * 2)

    def test_a_question_in_prose_is_answered_in_plain(self):
        episode = self.play(ASKS, UPI, "episode.interface=plain")
        self.assertEqual(self.each(episode, "action_type"), ["ask_user"] * 4)
        self.assertRegex(episode["messages"][2]["content"], "^User: Go ahead")

    def test_a_prompt_that_overflows_the_context_stops_the_run(self):
        (prompt := self.folder / "prompt.txt").write_text("Be careful. " * (CONTEXT // 2))
        status, output = self.evaluate(ASKS, UPI, f"episode.system_prompt={prompt}")
        self.assertEqual(status, 2, output)
        self.assertIn("the prompt alone overflows the context", output)
