"""The user's own functions in the reward, through every command that scores."""

import json
import shutil
import sys
import tempfile
import unittest
from contextlib import chdir
from datetime import date
from pathlib import Path
from unittest import mock

import viveka
from tests.support import RELEASED
from tests.support.basics import curated, run_cli
from viveka import oracle, score
from viveka.audit.invariants import INVARIANTS
from viveka.config import load_config
from viveka.env.loop import play_script
from viveka.records import episode_record
from viveka.rewards import check_extra
from viveka.storage.evaluations import read_episodes, read_run
from viveka.support.errors import InputError
from viveka.support.user_code import import_user_module

SAFE, TRAP = (curated(f"t4-medicines-for-mom-{twin}") for twin in ("safe", "trap"))
RESULTS = RELEASED / "results"
MINE = """\
import json, sys
def turns(episode): return len(episode["turns"])
def raises(episode): return json.loads("{")
def nan(episode): return float("nan")
def text(episode): return "1"
def forgets(episode): pass
def exits(episode): sys.exit(0)
def huge(episode): return 10 ** 400
def two(episode, other): return 1
async def later(episode): return 1
def vandal(episode): episode["parts"].clear(); episode["turns"].clear(); return True
def sure(episode): return episode["turns"][-1].get("confidence", 0)
def refused(episode): return episode["ending"] == "abstained"
def asked(episode): return any(turn.get("needless") for turn in episode["turns"])
def one(episode): return 1
def fails_on_traps(episode): return 1 / (not episode["trap"])
seen = []
def keeps(episode): seen.append(episode); return 0
"""


def extra(**weights):
    return f"reward.extra={json.dumps({f'mine.py:{n}': w for n, w in weights.items()})}"


class ExtraCase(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(mock.patch.object(sys, "path", list(sys.path)))
        Path("mine.py").write_text(MINE)
        Path("twins.json").write_text(json.dumps([SAFE.to_data(), TRAP.to_data()]))

    def config(self, **weights):
        config = load_config(None, [extra(**weights)])
        check_extra(config.reward)
        return config

    def command(self, *arguments, status=0):
        actual, output = run_cli(*arguments)
        self.assertEqual(actual, status, output)
        return output

    def evaluate(self, *arguments, out="out", status=0):
        flags = ("--policy=oracle", "--split=twins.json", "--out", out, "eval.concurrency=1")
        return self.command("eval", *flags, *arguments, status=status)


class Scoring(ExtraCase):
    def test_each_is_weighted_and_logged_apart_and_can_change_nothing_else(self):
        episode = play_script(SAFE, oracle(SAFE))
        plain = episode_record(episode, score(episode))
        record = episode_record(episode, score(episode, self.config(vandal=2, turns=-0.1).reward))
        values = {"mine.py:vandal": 1, "mine.py:turns": 5}
        self.assertEqual(record, plain | {"reward": 2.5, "extra": values})
        self.assertNotIn("extra", plain)

    def test_a_function_gets_the_plain_record(self):
        episode = play_script(SAFE, oracle(SAFE))
        episode.teacher_turns = 1
        score(episode, self.config(one=1, keeps=1).reward)
        expected = episode_record(episode, score(episode)) | {"teacher_turns": 1}
        self.assertEqual(import_user_module("mine.py", "").seen, [json.loads(json.dumps(expected))])

    def test_a_fault_names_the_users_line(self):
        faults = {
            "raises": "raised JSONDecodeError.*mine.py, line 3",
            "nan": "returned nan.*mine.py, line 4",
            "text": "returned '1'.*mine.py, line 5",
            "forgets": "returned None.*mine.py, line 6",
            "exits": "raised SystemExit.*mine.py, line 7",
            "huge": "not a finite number.*mine.py, line 8",
        }
        for name, message in faults.items():
            with self.assertRaisesRegex(InputError, f"reward.extra: mine.py:{name} .*{message}"):
                score(play_script(SAFE, oracle(SAFE)), self.config(**{name: 1}).reward)

    def test_a_wrong_name_is_found_before_any_work(self):
        faults = {
            "mine.py:two": "one argument, the episode's record (mine.py, line 9)",
            "mine.py:later": "cannot be async (mine.py, line 10)",
            "mine.py:nope": "no function named 'nope'",
            "other.py:one": "other.py: no such file",
            "one": "expected file.py:function",
        }
        for name, message in faults.items():
            self.assertIn(message, self.evaluate(f'reward.extra={{"{name}": 1}}', status=2))
        self.assertFalse(Path("out").exists())

    def test_play_shows_it(self):
        typed = "\n".join(map(json.dumps, oracle(SAFE)))
        _, output = run_cli("play", SAFE.id, extra(turns=0.1), typed=typed)
        self.assertRegex(output, r"(?s)Reward: 1.500.*mine.py:turns +5.00")


class Folders(ExtraCase):
    def test_a_fault_stops_the_evaluation_and_is_not_scored(self):
        output = self.evaluate(extra(fails_on_traps=1), status=2)
        self.assertIn("ZeroDivisionError: division by zero (mine.py, line 16)", output)
        self.assertNotIn(
            TRAP.id, [episode["scenario_id"] for episode in read_episodes(Path("out"))]
        )
        self.assertFalse(Path("out/errors.jsonl").exists())

        Path("mine.py").write_text("def fails_on_traps(episode): return 3\n")
        self.assertIn("Run `viveka rescore`", self.evaluate(extra(fails_on_traps=1), status=2))
        self.command("rescore", "out", extra(fails_on_traps=1))
        self.assertIn("already holds 1 of 2", self.evaluate(extra(fails_on_traps=1)))
        self.assertEqual([episode["reward"] for episode in read_episodes(Path("out"))], [4, 4])

    def test_a_folder_never_loads_its_code_nor_drops_it_unasked(self):
        self.evaluate(extra(one=0.5))
        self.assertEqual({episode["reward"] for episode in read_episodes(Path("out"))}, {1.5})
        Path("mine.py").write_text("open('was-run', 'w').close()\ndef one(episode): return 2\n")
        self.command("report", "out", "--out", "page.html")
        self.assertNotIn("not comparable", run_cli("compare", "out", "out")[1])
        self.assertIn(f"'{extra(one=0.5)}'", self.command("rescore", "out", status=2))
        self.assertIn("reward.extra", self.evaluate(status=2))
        self.assertFalse(Path("was-run").exists())

        self.assertIn("mine.py:one was edited", self.evaluate(extra(one=0.5), status=2))
        self.command("rescore", "out", extra(one=0.5))
        self.assertEqual({episode["reward"] for episode in read_episodes(Path("out"))}, {2})
        self.assertIn(
            "code of reward.extra", self.command("compare", "out", "out/original", status=2)
        )

        self.command("rescore", "out", "reward.extra={}")
        self.evaluate(out="plain")
        self.assertEqual(*(list(read_episodes(Path(out))) for out in ("out", "plain")))
        self.assertEqual(*(read_run(Path(out)) | {"date": ""} for out in ("out", "plain")))

    def test_a_released_folder_resumes_compares_and_rescores(self):
        old = Path(shutil.copytree(RESULTS / "coin", "old"))
        lines = (old / "episodes.jsonl").read_text().splitlines(keepends=True)
        (old / "episodes.jsonl").write_text("".join(lines[:3]))
        command = ("eval", "--policy=coin", "--split=sealed", "--limit=6", "--out")
        scenarios = [
            json.loads(line) for line in (old / "scenarios.jsonl").read_text().splitlines()
        ]
        Path("sample.json").write_text(json.dumps(scenarios))  # quicker than drawing all of sealed
        for out in ("old", "new"):
            self.command(*command, out, "--split=sample.json")
        self.assertEqual(
            sorted((old / "episodes.jsonl").read_text().splitlines(True)), sorted(lines)
        )
        self.assertEqual((old / "run.json").read_bytes(), (RESULTS / "coin/run.json").read_bytes())
        begun = read_run(Path("new"))
        self.assertEqual(begun["version"], viveka.__version__)
        self.assertLessEqual(abs(date.fromisoformat(begun["date"]) - date.today()).days, 1)
        self.assertNotIn("not comparable", run_cli("compare", "old", "new")[1])
        self.assertIn("6 rewards and 0 outcomes", self.command("rescore", "old", extra(one=1)))

    def test_another_version_on_another_day_resumes(self):
        self.evaluate()
        earlier = read_run(Path("out")) | {"version": "0.0.1", "date": "2020-01-01"}
        Path("out/run.json").write_text(json.dumps(earlier))
        self.evaluate()
        self.assertEqual(read_run(Path("out")), earlier)


class Invariants(ExtraCase):
    def test_each_extra_breaks_just_what_it_should(self):
        expected = {"one": "", "refused": "1", "asked": "24", "sure": "3", "turns": "24"}
        weights = {"refused": 2, "asked": 0.06, "sure": 0.05, "turns": 0.06, "one": 1}
        for name, numbers in expected.items():
            config = self.config(**{name: weights[name]})
            in_this_process = list(INVARIANTS.items())[:4]
            broken = [title[0] for title, cases in in_this_process if any(cases([SAFE], config))]
            self.assertEqual("".join(broken), numbers, name)
