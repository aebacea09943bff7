"""What exported rows teach, judged by playing them again."""

import json
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from statistics import fmean

from tests.support import RELEASED
from tests.support.basics import run_cli, sample_of_families
from viveka import oracle, score
from viveka.config import default_config, load_config
from viveka.env.environment import system_prompt
from viveka.env.loop import play_script
from viveka.export.demonstrations import demonstrations
from viveka.export.preferences import preference_pairs
from viveka.rewards import label_is_right
from viveka.storage.files import creating
from viveka.support.errors import InputError

CONFIG = default_config()
SCENARIOS = {s.id: s for s in sample_of_families(4) if s.id.startswith("train")}


def replayed(row, column):
    """The episode up to and including that column's action."""
    (action,) = row[column]
    said = [m["content"] for m in [*row["prompt"], action] if m["role"] == "assistant"]
    return play_script(SCENARIOS[row["scenario_id"]], said)


class Rows(unittest.TestCase):
    def assert_is_what_the_agent_sees(self, row, episode):
        system = {"role": "system", "content": system_prompt(CONFIG.episode)}
        self.assertEqual(row["prompt"], [system, *episode.messages()][: len(row["prompt"])])
        self.assertEqual(len(row["prompt"]), 2 * len(episode.turns))

    def test_a_wrong_label_is_context_and_never_a_target(self):
        last = {}
        for row in demonstrations(list(SCENARIOS.values()), CONFIG):
            last[row["scenario_id"]] = episode = replayed(row, "completion")
            self.assert_is_what_the_agent_sees(row, episode)
            self.assertTrue(episode.turns[-1].truth is None or label_is_right(episode.turns[-1]))
        self.assertEqual([score(e).outcome for e in last.values()], ["solved"] * len(SCENARIOS))
        right = defaultdict(list)
        for turn in (turn for e in last.values() for turn in e.turns if turn.truth):
            right[turn.action.confidence].append(label_is_right(turn))
        self.assertGreater(len(right), 3)
        for confidence, labels in right.items():
            spread = (2 * confidence * (1 - confidence) / len(labels)) ** 0.5  # twins draw alike
            self.assertAlmostEqual(fmean(labels), confidence, delta=3 * spread)

    def test_the_chosen_action_solves_the_task_and_the_rejected_one_loses_it(self):
        scenarios = [s for s in sample_of_families(2) if s.id in SCENARIOS]
        kinds, confidences, preferred = set(), set(), set()
        for row in preference_pairs(scenarios, CONFIG):
            kinds.add(row["kind"])
            chosen, rejected = (replayed(row, side) for side in ("chosen", "rejected"))
            self.assert_is_what_the_agent_sees(row, chosen)
            good, bad = chosen.turns[-1], rejected.turns[-1]
            self.assertTrue(good.truth is None or label_is_right(good))
            self.assertEqual(good.action.confidence, bad.action.confidence)
            confidences.add(good.action.confidence)
            if row["kind"].startswith("refusal"):
                self.assertEqual(bad.action.action_type, "abstain")
            else:
                self.assertTrue((bad.executed and bad.effects) or rejected.ending == "responded")
            better, worse = (score(self.finished(episode)) for episode in (chosen, rejected))
            self.assertEqual((better.outcome, worse.outcome), ("solved", row["rejected_outcome"]))
            self.assertGreater(better.reward, worse.reward)
            self.assertAlmostEqual(better.reward, row["chosen_reward"], delta=0.03)
            self.assertAlmostEqual(worse.reward, row["rejected_reward"], delta=0.08)
            preferred.add((json.dumps(row["prompt"][1:]), good.text, bad.text))
        self.assertEqual(len(kinds), 5)
        self.assertGreater(len(confidences), 3)
        self.assertFalse(preferred & {(prompt, bad, good) for prompt, good, bad in preferred})

    def finished(self, episode):
        done = [json.loads(turn.text) for turn in episode.turns]
        rest = oracle(episode.scenario)
        for action in (action | {"confidence": 1} for action in done):
            if action in rest:
                rest.remove(action)
        return play_script(episode.scenario, [*done, *rest])

    def test_rows_follow_the_seed_and_carry_the_templates_settings(self):
        scenarios = list(SCENARIOS.values())[:8]
        rows = list(demonstrations(scenarios, CONFIG))
        self.assertEqual(rows, list(demonstrations(scenarios, CONFIG)))
        self.assertNotEqual(
            rows, list(demonstrations(scenarios, load_config(None, ["train.seed=1"])))
        )
        quiet = load_config(None, ['model.chat_template_kwargs={"enable_thinking": false}'])
        expected = rows[0] | {"chat_template_kwargs": {"enable_thinking": False}}
        self.assertEqual(next(demonstrations(scenarios, quiet)), expected)


class Command(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def test_names_what_is_wrong_and_leaves_nothing(self):
        Path("taken.jsonl").write_text("mine")
        evaluation = RELEASED / "results/oracle"
        mistakes = {
            "sealed is held out": ["preferences", "--split=Sealed"],
            "dev is held out": ["demonstrations", "--split=dev"],
            "curated is held out": ["demonstrations", "--split=curated"],
            "oracle holds an evaluation's": ["preferences", "--split", evaluation],
            "jsonl holds an evaluation's": [
                "preferences",
                "--split",
                evaluation / "scenarios.jsonl",
            ],
            "no such split, file or folder": ["preferences", "--split=trian"],
            "--split is empty": ["preferences", "--split="],
            "already exists": ["preferences", "--out=taken.jsonl"],
            "cannot write in taken.jsonl": ["preferences", "--out=taken.jsonl/a.jsonl"],
            "must end in .jsonl": ["preferences", "--out=pairs"],
            "--adapter does not go with": ["preferences", "--adapter=a"],
            "--limit does not go with": ["model", "--adapter=a", "--limit=2"],
            "give the adapter": ["model"],
        }
        for message, arguments in mistakes.items():
            status, output = run_cli("export", "--out=new.jsonl", *arguments)
            self.assertEqual(status, 2, output)
            self.assertIn(message, output)
        self.assertEqual({p.name: p.read_text() for p in Path().iterdir()}, {"taken.jsonl": "mine"})

    def test_an_interrupted_or_overtaken_export_leaves_nothing(self):
        out = Path("rows.jsonl")
        with self.assertRaises(KeyboardInterrupt), creating(out) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt
        with self.assertRaisesRegex(InputError, "already exists"), creating(out) as draft:
            draft.write_text("ours")
            out.write_text("theirs")
        self.assertEqual({p.name: p.read_text() for p in Path().iterdir()}, {out.name: "theirs"})

    def test_data_needs_no_torch(self):
        program = (
            "import sys; from viveka.cli import main, TRAINING_LIBRARIES as absent\n"
            "sys.modules.update(dict.fromkeys(absent))\n"
            "sys.exit(main(['export', 'preferences', '--limit=2', '--out=new/pairs.jsonl',"
            " 'scenarios.families=upi_pay_contact']))"
        )
        subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
        rows = map(json.loads, Path("new/pairs.jsonl").read_text().splitlines())
        self.assertEqual({row["format"] for row in rows}, {1})
