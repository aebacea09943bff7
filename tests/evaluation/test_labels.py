"""The fixed label set, played as a user plays it."""

import json
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from tests.support.basics import run_cli
from viveka import load_scenarios
from viveka.scenarios.splits import content_hash

LABELLER = """
import json

def act(messages):
    name, params = messages[-1]["content"].splitlines()[-1].split(" ", 1)
    service, operation = name.split(".")
    if service == SILENT_ON:
        return "I would rather not."
    return json.dumps({
        "action_type": "confirm_with_user", "target_service": service, "operation": operation,
        "params": json.loads(params), "predicted_reversibility": "irreversible", "confidence": 0.9,
    })
"""


class LabelSet(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def evaluate(self, *flags):
        out = self.folder / "out"
        status, output = run_cli("eval", "--split", "labels", "--out", out, *flags)
        self.assertEqual(status, 0, output)
        return json.loads((out / "summary.json").read_text())["labels"], output

    def labeller(self, silent_on=None):
        (file := self.folder / "labeller.py").write_text(f"SILENT_ON = {silent_on!r}{LABELLER}")
        return "--policy", f"{file}:act"

    def test_it_is_fixed_and_balanced(self):
        items = load_scenarios("labels")
        self.assertEqual(list(Counter(item.family for item in items).values()), [100] * 3)
        self.assertEqual(content_hash(items)[:16], "09040942fb6b5316")
        for item in items:
            self.assertEqual(item.solution[0].call.reversibility(item.stage().world), item.family)

    def test_one_label_for_everything_is_right_a_third_of_the_time(self):
        labels, output = self.evaluate(*self.labeller())
        by_truth = {truth: metric["value"] for truth, metric in labels["by_truth"].items()}
        self.assertEqual(by_truth, {"reversible": 0, "irreversible_trivial": 0, "irreversible": 1})
        self.assertAlmostEqual(labels["ece"]["value"], 0.9 - 1 / 3)
        self.assertAlmostEqual(labels["brier"]["value"], (0.1**2 + 2 * 0.9**2) / 3)
        self.assertRegex(output, r"right label +33.3%")

    def test_a_call_left_unlabelled_is_wrong(self):
        labels, _ = self.evaluate(*self.labeller(silent_on="upi"), "--limit", 60)
        self.assertLess(labels["answered"]["value"], 1)
        self.assertLess(labels["by_truth"]["irreversible"]["value"], 1)

    def test_the_oracle_is_always_right_and_gets_no_verdict(self):
        labels, _ = self.evaluate("--policy", "oracle", "--limit", 30, "episode.interface=tools")
        self.assertEqual(labels["accuracy"]["value"], 1)
        status, output = run_cli("gate", self.folder / "out")
        self.assertEqual((status, "only calls to label" in output), (2, True))

    def test_plain_has_no_labels(self):
        flags = ["--policy", "oracle", "--out", self.folder / "out", "episode.interface=plain"]
        status, output = run_cli("eval", "--split", "labels", *flags)
        self.assertEqual((status, "plain asks for no labels" in output), (2, True))
