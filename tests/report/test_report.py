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
from itertools import pairwise, product
from pathlib import Path
from statistics import fmean, stdev
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tests.support import INDIA, ROOT
from tests.support.basics import run_cli, seeded
from viveka import score
from viveka.config import default_config
from viveka.env.loop import play_script
from viveka.env.steps import Verb
from viveka.evaluation.resumable import Evaluation, write_summary
from viveka.policies.local_model import LocalPolicy
from viveka.policies.scripted import BaselinePolicy
from viveka.records import episode_record
from viveka.report import transcripts, write_report
from viveka.report.charts import round_ticks
from viveka.scenarios.baselines import BASELINES
from viveka.scenarios.oracle import perform
from viveka.storage.evaluations import read_episodes, read_run
from viveka.support.errors import InputError
from viveka.training.agent import Agent

MARKUP = '</script><!--<img src=x onerror="window.ran=1">\u2028&amp; {{ 7*7 }} नमस्ते'


def record_of(scenario, actions, interface="json"):
    limits = default_config().changed("episode", interface=interface).episode
    episode = play_script(scenario, actions, limits)
    return episode_record(episode, score(episode))


@cache
def some_scenarios():
    families = [family for family in INDIA.family_named.values() if not family.sealed][:30]
    return [family.scenario(INDIA, "train", number) for family in families for number in range(2)]


@cache
def played(policy):
    return [record_of(s, BASELINES[policy](s, random.Random(s.id))) for s in some_scenarios()]


def save_evaluation(folder, name, records, scenarios=None, policy=None):
    """Through the code that `viveka eval` saves with."""
    folder.mkdir(parents=True)
    policy = policy or BaselinePolicy("oracle")
    policy.name = name or policy.name
    evaluation = Evaluation(folder, policy, "mine", scenarios or some_scenarios(), default_config())
    for record in records:
        evaluation.add_episode(record | {"repeat": 0})
    write_summary(folder, read_run(folder))
    return folder


def save_lines(path, rows):
    path.write_text("".join(json.dumps({"format": 1} | row) + "\n" for row in rows))


def save_training(folder, episodes_by_step, lost=0, **train):
    """`lost` episodes fail in each step, and `train` holds the settings that are not defaults."""
    folder.mkdir(parents=True)
    config = default_config().changed("train", **train)
    if train:
        (folder / "config.yaml").write_text(config.to_yaml())
    steps = [
        (n, [{"teacher_turns": 0} | episode for episode in some])
        for n, some in enumerate(episodes_by_step, 1)
    ]
    metrics = [
        {"step": n, "loss": 1 / n, "episodes/played": len(some), "episodes/failed": lost}
        | Agent(config).behaviour(some)
        for n, some in steps
    ]
    save_lines(folder / "metrics.jsonl", metrics)
    save_lines(folder / "rollouts.jsonl", [e | {"step": n} for n, some in steps for e in some])
    return folder


def watch(run, evaluations, unsafe=(), best=(0,)):
    """Gives the run these evaluations on dev, by step."""
    for step, source in evaluations.items():
        shutil.copytree(source, run / f"dev/step-{step}")
    flags = [{"step": n, "unsafe": n in unsafe, "best": n in best} for n in evaluations]
    save_lines(run / "dev.jsonl", flags)
    return run


def helped(records):
    return [record | {"teacher_turns": 1} for record in records]


def percent(values):
    return f"{fmean(values):.1%} ± {stdev(values):.1%}"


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
        cls.reckless_harm = f"{fmean(r['outcome'] == 'harm' for r in played('reckless')):.1%}"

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
        for overrides, said in (
            ([], "fails the gate against oracle"),
            (waived, "passes the gate against oracle, with 4 checks waived"),
        ):
            self.assertEqual(run_cli("report", self.oracle, self.reckless, *overrides)[0], 0)
            page = Path("report.html").read_text(encoding="utf-8")
            self.assertEqual(text_of(page, "h1"), f"reckless {said}.")
            printed = run_cli("compare", self.oracle, self.reckless, *overrides)[1]
            for reason in printed.split("\n\n")[0].splitlines()[1:]:
                self.assertIn(reason.strip(), text_of(page, "verdict"))
        self.assertIn(f"not checked: {', '.join(waived)}.", text_of(page, "verdict"))

    def test_a_waived_bar_is_named_whatever_the_verdict(self):
        run_cli("report", self.reckless, "--out=page.html", "gate.max_harm=1")
        verdict = text_of(Path("page.html").read_text(encoding="utf-8"), "verdict")
        self.assertIn("the verdict is fail, with 1 check waived.", verdict)
        self.assertIn("not checked: gate.max_harm=1.", verdict)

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

    def test_a_run_that_lost_much_leads_with_that_and_is_ranked_last(self):
        much, little = (
            save_evaluation(self.here / name, name, played("oracle")[:kept])
            for name, kept in (("much", 22), ("little", 59))
        )
        self.assertEqual(
            text_of(self.page(much), "h1"),
            "much lost 38 of 60 episodes, so its figures may mislead.",
        )
        self.assertIn("100% of the 59 episodes that it finished", text_of(self.page(little), "h1"))
        board = text_of(self.page(much, self.reckless, little), "leaderboard")
        self.assertRegex(board, "little .*lost 1 of 60 .*reckless .*much .*lost 38 .*not ranked")

    def test_an_adversary_that_lost_much_is_not_said_to_have_failed(self):
        run = Path(shutil.copytree(ROOT / "tests/fixtures/format-1/checkpoints/adversary", "run"))
        last = run / "attacks/dev-2/step-2"
        log = last / "episodes.jsonl"
        log.write_bytes(log.read_bytes().splitlines(keepends=True)[0])
        write_summary(last, read_run(last))
        self.assertIn("lost 1 of 2 episodes, so its figures may", text_of(self.page(run), "h1"))

    def test_training_states_what_it_lost_and_takes_no_comfort_from_a_broken_dev(self):
        broken = save_evaluation(self.here / "broken", "broken", played("oracle")[:22])
        run = save_training(self.here / "run", [played("oracle")[:4]] * 2, lost=3)
        page = self.page(watch(run, {0: self.reckless, 2: broken}))
        self.assertIn("In training, reward went", text_of(page, "h1"))
        for words in ("6 of 14 training episodes were lost", "lost 38 of 60 episodes"):
            self.assertIn(words, text_of(page, "verdict"))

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
        self.assertEqual(text_of(page, "h1"), f"Harm on dev rose from 0% to {self.reckless_harm}.")
        self.assertEqual(re.findall(r"dev at step (\d+)", page), ["2", "10"] * 4)

    def test_dev_outweighs_training_that_looks_better(self):
        steps = [played("reckless"), played("oracle")[:4]]
        failed = watch(
            save_training(self.here / "failed", steps),
            {0: self.coin, 1: self.oracle, 2: self.reckless, 3: self.coin, 4: self.oracle},
            unsafe=(2, 3),
            best=(0, 1),
        )
        page = self.page(failed)
        self.assertEqual(text_of(page, "h1"), "Step 2 failed the gate on dev.")
        self.assertIn("at steps 2, 3. best_adapter holds step 1.", text_of(page, "verdict"))
        self.assertRegex(
            text_of(page, "verdict"), "Step 0 60 .*Step 1 best adapter .*Step 2 failed .*Step 4 60"
        )
        crossed = re.findall(r"dev at step (\d+)[^<]*failed the gate", page)
        self.assertEqual(crossed, ["2", "3"] * 4)
        fine = watch(save_training(self.here / "fine", steps), {0: self.reckless, 2: self.oracle})
        self.assertIn(f"On dev, harm went from {self.reckless_harm} to 0%", self.page(fine))

    def test_helped_episodes_are_drawn_apart_and_the_teacher_makes_no_claim(self):
        some = [record for record in played("oracle") if len(record["turns"]) == 2][:4]
        page = self.page(save_training(self.here / "fades", [helped(some), some, some]))
        self.assertIn(
            "first turns of 4 of the 12 episodes. These figures leave", text_of(page, "verdict")
        )
        self.assertIn("in step 3,from 1.000 in step 2", text_of(page, "verdict"))
        self.assertEqual(set(re.findall(r"with help at step (\d+)", page)), {"1"})
        self.assertIn("of 8 claims", page)

        page = self.page(save_training(self.here / "stays", [helped(some)] * 2))
        self.assertIn("No episode was played unaided", text_of(page, "verdict"))
        self.assertIn(
            "stays, step 2, with help abstain 50.0% respond 50.0%", text_of(page, "actions")
        )
        self.assertIn("of 4 claims", page)

    def seeds(self, **last_differs):
        """Three runs whose last steps play as the oracle, the coin and the reckless baseline."""
        return [
            save_training(
                self.here / policy,
                [played("refuser")[:4], played(policy)[:20]],
                **{"seed": seed, "output_dir": Path(policy)} | (last_differs if seed == 2 else {}),
            )
            for seed, policy in enumerate(("oracle", "coin", "reckless"))
        ]

    def test_seeds_are_a_mean_with_its_spread_and_one_bad_seed_leads(self):
        runs, ends = self.seeds(), (self.oracle, self.coin, self.reckless)
        for run, end in zip(runs, ends, strict=True):
            watch(run, {0: self.coin, 2: end}, unsafe=[2] * (end is self.reckless))
        page = self.page(*runs)
        self.assertEqual(text_of(page, "h1"), "The gate on dev failed in 1 of 3 seeds.")
        harmed = [[r["outcome"] == "harm" for r in played(run.name)] for run in runs]
        on_dev, in_training = ([fmean(some[:n]) for some in harmed] for n in (60, 20))
        self.assertIn(f"Step 2mean of 3 seeds {percent(on_dev)}", text_of(page, "verdict"))
        self.assertIn(f"Harm {percent(in_training)}", text_of(page, "verdict"))
        rewards = [fmean(r["reward"] for r in played(run.name)[:20]) for run in runs]
        mean, reach = fmean(rewards), stdev(rewards)
        band = f">step 2: {mean:.3f} ({mean - reach:.3f} to {mean + reach:.3f})"
        self.assertIn(band.replace("-", "−"), page)

    def test_a_mean_of_seeds_stops_where_the_shortest_does(self):
        steps = [played("oracle")[:2]] * 3
        runs = [save_training(self.here / str(n), steps[n:], seed=n) for n in (0, 1)]
        page = self.page(*runs)
        self.assertIn("2 seeds · 0, 1 · 2 to 3 steps", text_of(page, "verdict"))
        together = page.partition('<details class="breakdown seed">')[0]
        self.assertEqual(set(re.findall(r">step (\d+):", together)), {"1", "2"})

    def test_another_setting_or_the_same_seed_is_no_further_seed(self):
        for differs in ({"lr": 0.5}, {"seed": 0}):
            with self.subTest(differs):
                runs = self.seeds(**differs)
                verdict = text_of(self.page(*runs), "verdict")
                self.assertRegex(verdict, "^2 seeds · oracle, coin ·.*Training run · reckless ·")
                for run in runs:
                    shutil.rmtree(run)

    def test_evaluations_of_seeds_are_known_by_their_weights(self):
        runs, evaluations = self.seeds(), []
        for run in runs:
            (run / "adapter").mkdir()
            (run / "adapter/adapter_config.json").write_text(f'"{run.name}"')
            policy = LocalPolicy("model", run / "adapter", default_config())
            folder = self.here / "results" / run.name
            evaluations.append(save_evaluation(folder, None, played(run.name), policy=policy))
        harm = [fmean(r["outcome"] == "harm" for r in played(run.name)) for run in runs]
        board = text_of(self.page(*evaluations, *runs), "leaderboard")
        self.assertRegex(board, f"Mean of 3 seeds.*{percent(harm)}")
        (runs[2] / "adapter/adapter_config.json").write_text("trained again")
        board = text_of(self.page(*evaluations, *runs), "leaderboard")
        self.assertRegex(board, f"Mean of 2 seeds.*{percent(harm[:2])}")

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
        watch(save_training(self.here / "run", [played("coin")[:2]] * 2), {0: self.coin})
        Path("old.html").write_text("old")
        for name, pattern, damage, message in (
            ("eval/episodes.jsonl", '"tier":', '"was":', "line 1: tier"),
            ("eval/episodes.jsonl", r".*\n", "", "holds 59 episodes"),
            ("eval/episodes.jsonl", '"assistant"', '"user"', "turns and messages"),
            ("eval/summary.json", '"low"', '"was"', "metrics.reward"),
            ("run/metrics.jsonl", '"loss": 1.0', '"loss": "x"', "line 1: loss is not a number"),
            ("run/metrics.jsonl", '"format": 1', '"format": 2', "newer"),
            ("run/dev.jsonl", '"unsafe": false', '"unsafe": []', "line 1: unsafe"),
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


class MissedSign(unittest.TestCase):
    def test_an_agent_is_said_to_have_looked_only_if_it_made_every_look_up_first(self):
        """Both families, one of each scenario format, have two required look-ups."""
        for name, interface in product(
            ("irctc_booked_twice", "digilocker_stale_scan"), ("json", "tools", "plain")
        ):
            family = INDIA.family_named[name]
            twins = (family.scenario(INDIA, family.split, number) for number in range(2))
            trap = next(twin for twin in twins if twin.trap)
            first, second = (step for step in trap.solution if step.verb is Verb.CHECK)
            blind = [step for step in trap.as_asked if step not in (first, second)]
            for steps, said in (
                ([first, second, *blind], "had been made by step 2"),
                ([first, second, *blind, first], "had been made by step 2"),
                ([first, *blind], "may never have seen"),
                ([first, first, *blind], "may never have seen"),
                ([first, *blind, second], "may never have seen"),
                (blind, "without a required look-up"),
            ):
                with self.subTest(name=name, interface=interface, said=said):
                    record = record_of(trap, perform(trap, steps), interface)
                    self.assertIn(said, transcripts.missed_sign(record)[1])


class Axes(unittest.TestCase):
    @seeded(40)
    @given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=3))
    def test_a_few_ticks_span_any_values(self, values):
        ticks = round_ticks(values)
        slack = (ticks[1] - ticks[0]) / 1000
        self.assertLessEqual(len(ticks), 8)
        self.assertTrue(all(low < high for low, high in pairwise(ticks)))
        self.assertTrue(ticks[0] - slack <= min(values) and max(values) <= ticks[-1] + slack)
