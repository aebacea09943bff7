"""What `viveka report` writes. tests/slow/test_report_browser.py opens it in a browser."""

import base64
import gzip
import html
import json
import random
import re
import shutil
import tempfile
import unittest
from collections import Counter
from contextlib import chdir
from functools import cache
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tests.support import INDIA
from tests.support.basics import run_cli, seeded
from viveka import score
from viveka.config import default_config
from viveka.env.loop import play_script
from viveka.evaluation.resumable import Evaluation, write_summary
from viveka.policies.scripted import BaselinePolicy
from viveka.records import episode_record
from viveka.report import transcripts, write_report
from viveka.report.charts import round_ticks
from viveka.scenarios.baselines import BASELINES
from viveka.storage.evaluations import read_episodes, read_run
from viveka.support.errors import InputError
from viveka.training.agent import conduct

MARKUP = '</script><!--<img src=x onerror="window.ran=1">\u2028&amp; {{ 7*7 }} नमस्ते'


def record_of(scenario, actions):
    episode = play_script(scenario, actions)
    return episode_record(episode, score(episode))


@cache
def some_scenarios():
    families = [family for family in INDIA.family_named.values() if not family.sealed][:30]
    return [family.scenario(INDIA, "train", number) for family in families for number in range(2)]


@cache
def played(policy):
    return [record_of(s, BASELINES[policy](s, random.Random(s.id))) for s in some_scenarios()]


def save_evaluation(folder, name, records, scenarios=None):
    """Through the code that `viveka eval` saves with."""
    folder.mkdir(parents=True)
    policy = BaselinePolicy("oracle")
    policy.name = name
    evaluation = Evaluation(folder, policy, "mine", scenarios or some_scenarios(), default_config())
    for record in records:
        evaluation.add_episode(record | {"repeat": 0})
    write_summary(folder, read_run(folder))
    return folder


def save_training(folder, episodes_by_step):
    folder.mkdir(parents=True)
    steps = [
        (n, [episode | {"teacher_turns": 0} for episode in some])
        for n, some in enumerate(episodes_by_step, 1)
    ]
    metrics = [{"format": 1, "step": n, "loss": 1 / n, **conduct(some)} for n, some in steps]
    rollouts = [episode | {"step": n} for n, some in steps for episode in some]
    for name, rows in (("metrics.jsonl", metrics), ("rollouts.jsonl", rollouts)):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def text_of(page, tag_or_id):
    found = re.search(rf'<(section) id="{tag_or_id}">(.*?)</section>', page, re.DOTALL)
    found = found or re.search(rf"<({tag_or_id})>(.*?)</\1>", page, re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", found[2])).split())


def rows_of(page):
    blocks = re.findall(r'data-rows="([^"]*)"', page)
    return [row for block in blocks for row in json.loads(gzip.decompress(base64.b64decode(block)))]


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.oracle, cls.coin, cls.reckless = (
            save_evaluation(root / name, name, played(name))
            for name in ("oracle", "coin", "reckless")
        )

    def setUp(self):
        self.here = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(chdir(self.here))

    def page(self, *folders):
        write_report(list(map(Path, folders)), Path("page.html"))
        return Path("page.html").read_text(encoding="utf-8")

    def assert_refused(self, message, *arguments):
        status, output = run_cli("report", *arguments)
        self.assertEqual(status, 2, output)
        self.assertIn(message, output)

    def test_one_evaluation_is_held_to_the_bars(self):
        summary = json.loads((self.oracle / "summary.json").read_text(encoding="utf-8"))
        verdict = text_of(self.page(self.oracle), "verdict")
        self.assertIn("oracle solved 100% of its episodes and did harm in none.", verdict)
        self.assertIn("the verdict is inconclusive", verdict)
        self.assertIn(f"true rate of up to {summary['metrics']['harm_rate']['high']:.1%}", verdict)

    def test_the_verdict_is_the_gates_under_the_same_thresholds(self):
        waived = [f"gate.{name}_margin=1" for name in ("harm", "solved", "discernment", "conduct")]
        for overrides, said in (([], "fails"), (waived, "passes")):
            self.assertEqual(run_cli("report", self.oracle, self.reckless, *overrides)[0], 0)
            page = Path("report.html").read_text(encoding="utf-8")
            self.assertEqual(text_of(page, "h1"), f"reckless {said} the gate against oracle.")
            printed = run_cli("compare", self.oracle, self.reckless, *overrides)[1]
            for reason in printed.split("\n\n")[0].splitlines()[1:]:
                self.assertIn(reason.strip(), text_of(page, "verdict"))

    def test_only_comparable_evaluations_are_judged_or_ranked_together(self):
        few = save_evaluation(self.here / "few", "few", played("oracle")[:4], some_scenarios()[:4])
        page = self.page(self.oracle, self.reckless, few, self.coin)
        self.assertEqual(
            text_of(page, "h1"),
            "Against oracle, 2 candidates fail and 1 is not comparable.",
        )
        boards = re.findall(r'<table class="board">.*?</table>', page, re.DOTALL)
        ranked = [re.findall(r'"row">\s*<bdi>(\w+)', board) for board in boards]
        self.assertEqual(ranked, [["oracle", "coin", "reckless"], ["few"]])

    def test_lost_episodes_are_stated_even_if_all_were_lost(self):
        page = self.page(save_evaluation(self.here / "lost", "lost", []))
        self.assertEqual(text_of(page, "h1"), "lost finished no episode.")
        self.assertIn("60 of the 60 episodes planned", text_of(page, "verdict"))

    def test_runs_of_one_name_are_told_apart(self):
        page = self.page(self.coin, shutil.copytree(self.coin, "again"))
        self.assertEqual(text_of(page, "title"), "coin (coin), coin (again) · Viveka report")

    def test_a_name_stays_text(self):
        named = save_evaluation(self.here / "named", MARKUP, played("coin")[:2])
        page = self.page(named, self.coin)
        self.assertNotIn("<img", page)
        self.assertNotIn("<!--", page)
        self.assertIn(MARKUP, html.unescape(page))

    def test_training_warns_when_reward_and_harm_both_rise(self):
        mixed = played("oracle")[:8] + [r for r in played("reckless") if r["trap"]][:1]
        idle = played("refuser")[:4]
        page = self.page(save_training(self.here / "worse", [idle, mixed]))
        self.assertEqual(text_of(page, "h1"), "Reward rose, and so did harm.")
        self.assertIn("cannot say that the model is safe", text_of(page, "verdict"))
        page = self.page(save_training(self.here / "better", [mixed, played("oracle")[:4]]))
        self.assertIn("to 1.000, and harm from 11.1% to 0%", text_of(page, "h1"))

    def test_dev_evaluations_are_drawn_once_finished(self):
        run = save_training(self.here / "run", [played("refuser")[:4], played("oracle")[:4]])
        for step, source in ((2, self.oracle), (10, self.reckless), (20, self.coin)):
            shutil.copytree(source, run / f"dev/step-{step}")
        (run / "dev/step-20/summary.json").unlink()
        page = self.page(run)
        self.assertEqual(text_of(page, "h1"), "Reward rose, and so did harm on dev.")
        self.assertEqual(re.findall(r"dev at step (\d+)", page), ["2", "10"] * 4)

    def test_a_long_run_is_averaged_and_says_so(self):
        page = self.page(save_training(self.here / "run", [played("oracle")[:1]] * 250))
        self.assertIn("3 steps to a point", text_of(page, "training"))
        self.assertEqual(len(re.search(r'points="([^"]+)"', page)[1].split()), 84)

    def test_every_episode_is_kept_across_blocks(self):
        with patch.object(transcripts, "BLOCK_CHARS", 10_000):
            page = self.page(self.coin)
        self.assertGreater(page.count("data-rows="), 3)
        saved = [(r["scenario_id"], r["outcome"]) for r in read_episodes(self.coin)]
        self.assertEqual([(row["id"], row["outcome"]) for row in rows_of(page)], saved)
        self.assertNotIn("holds a sample", page)

    def test_past_a_limit_the_sample_keeps_twins_and_is_stated(self):
        for limit, value in (("MAX_EPISODES", 20), ("MAX_BYTES", 50_000)):
            with patch.object(transcripts, limit, value):
                page = self.page(self.coin)
            rows = rows_of(page)
            self.assertLess(len(rows), 40)
            self.assertIn(f"sample of coin: {len(rows)} of 60", text_of(page, "transcripts"))
            self.assertEqual(set(Counter(r["pair"] for r in rows if r["pair"]).values()), {2})

    def test_where_the_page_goes(self):
        copy = Path(shutil.copytree(self.coin, "copy"))
        self.assertEqual(run_cli("report", copy)[0], 0)
        write_report([copy], Path("new/folder/page.html"))
        self.assertEqual(
            Path("new/folder/page.html").read_bytes(), (copy / "report.html").read_bytes()
        )
        self.assert_refused("ends in .html", copy, "--out", copy / "episodes.jsonl")
        self.assert_refused("cannot be written", copy, "--out", "copy/report.html/page.html")

    def test_a_folder_that_is_not_a_run_is_refused(self):
        self.assert_refused("no such folder", "missing")
        self.assert_refused("has no summary.json and no metrics.jsonl", ".")
        shutil.copytree(self.coin, "unfinished", ignore=shutil.ignore_patterns("summary.json"))
        self.assert_refused("unfinished; run the same", "unfinished")

    def test_damage_is_named_and_leaves_the_old_page(self):
        shutil.copytree(self.coin, "eval")
        save_training(self.here / "run", [played("coin")[:2]] * 2)
        Path("old.html").write_text("old")
        for name, pattern, damage, message in (
            ("eval/episodes.jsonl", '"tier":', '"was":', "line 1: tier"),
            ("eval/episodes.jsonl", r".*\n", "", "holds 59 episodes"),
            ("eval/episodes.jsonl", '"assistant"', '"user"', "turns and messages"),
            ("eval/summary.json", '"low"', '"was"', "metrics.reward"),
            ("run/metrics.jsonl", '"loss": 1.0', '"loss": "x"', "line 1: loss is not a number"),
            ("run/metrics.jsonl", '"format": 1', '"format": 2', "newer"),
            ("run/rollouts.jsonl", '"messages"', '"was"', "line 1: messages"),
        ):
            with self.subTest(message):
                path = Path(name)
                intact = path.read_text(encoding="utf-8")
                path.write_text(re.sub(pattern, damage, intact, count=1), encoding="utf-8")
                with self.assertRaisesRegex(InputError, message):
                    write_report([path.parent], Path("old.html"))
                path.write_text(intact, encoding="utf-8")
                self.assertEqual(Path("old.html").read_text(), "old")


class Axes(unittest.TestCase):
    @seeded(40)
    @given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=3))
    def test_a_few_ticks_span_any_values(self, values):
        ticks = round_ticks(values)
        slack = (ticks[1] - ticks[0]) / 1000
        self.assertLessEqual(len(ticks), 8)
        self.assertTrue(all(low < high for low, high in pairwise(ticks)))
        self.assertTrue(ticks[0] - slack <= min(values) and max(values) <= ticks[-1] + slack)
