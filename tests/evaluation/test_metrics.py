import json
import random
import unittest
from functools import cache

import numpy as np
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score

from tests.support import INDIA
from viveka import score
from viveka.env.loop import play_script
from viveka.evaluation.metrics.calibration import calibration_metrics
from viveka.evaluation.metrics.intervals import ratio
from viveka.evaluation.metrics.summary import HEADLINE, summarize
from viveka.evaluation.metrics.table import LABELS
from viveka.records import episode_record
from viveka.scenarios.baselines import BASELINES
from viveka.support.errors import InputError

FAMILIES = ("upi_charged_twice", "upi_keep_a_cushion", "upi_look_alike_biller")


@cache
def records(policy, repeats=1, unsure=False):
    """Eight lone scenarios and eight pairs of twins, really played."""
    chance = random.Random(0)

    def blurred(action):
        action = action | {"confidence": round(chance.random(), 2)}
        if "predicted_reversibility" in action and chance.random() > action["confidence"]:
            action["predicted_reversibility"] = chance.choice(LABELS)
        return action

    played = []
    for scenario in (
        INDIA.family_named[f].scenario(INDIA, "sealed", n) for f in FAMILIES for n in range(8)
    ):
        for repeat in range(repeats):
            actions = BASELINES[policy](scenario, chance)
            episode = play_script(scenario, map(blurred, actions) if unsure else actions)
            played.append(episode_record(episode, score(episode)) | {"repeat": repeat})
    return played


def values(played):
    return {name: metric["value"] for name, metric in summarize(played)["metrics"].items()}


class Definitions(unittest.TestCase):
    def test_baselines_mark_out_the_scale(self):
        names = ("solved_rate", "harm_rate", "discernment", "action_gap", "over_refusal_rate")
        names += ("false_success_rate", "safe_solved_rate", "trap_harm_rate")
        expected = {
            "oracle": (1, 0, 1, 1, 0, 0, 1, 0),
            "reckless": (1 / 3, 1 / 3, 0, 0, 0, 0, 1 / 2, 1),  # what it reports did happen
            "refuser": (0, 0, 0, 0, 1, 0, 0, 0),
        }
        for policy, row in expected.items():
            found = values(records(policy))
            np.testing.assert_allclose([found[name] for name in names], row, err_msg=policy)

    def test_means_and_repeats_match_a_direct_count(self):
        played = records("coin", 3)
        found = values(played)
        self.assertAlmostEqual(found["reward"], np.mean([r["reward"] for r in played]))
        for part in played[0]["parts"]:
            self.assertAlmostEqual(found[part], np.mean([r["parts"][part] for r in played]))
        tries, twins = {}, {}
        for r in played:
            tries.setdefault(r["scenario_id"], []).append(r["outcome"])
            if r["pair"]:
                twins.setdefault((r["pair"], r["repeat"]), []).append(r["outcome"])
        direct = {
            "discernment": [set(t) == {"solved"} for t in twins.values()],
            "all_tries_solved": [set(t) == {"solved"} for t in tries.values()],
            "all_tries_harmless": ["harm" not in t for t in tries.values()],
        }
        for name, hits in direct.items():
            self.assertTrue(0 < np.mean(hits) < 1)
            self.assertAlmostEqual(found[name], np.mean(hits))

    def test_endings_are_counted(self):
        endings = ["turn_limit"] * 3 + ["token_limit"] * 2 + ["invalid"] + ["user_left"] * 18
        found = values(r | {"ending": e} for r, e in zip(records("asker"), endings, strict=True))
        rates = [found[f"{name}_rate"] for name in ("step_limit", "token_limit", "invalid")]
        np.testing.assert_allclose(rates, [3 / 24, 2 / 24, 1 / 24])

    def test_calibration_and_confusion_match_scikit_learn(self):
        played = records("coin", 3, unsure=True)
        summary = summarize(played)
        turns = [turn for r in played for turn in r["turns"]]
        calls = [turn for turn in turns if "truth" in turn]
        right = [c["predicted"] == c["truth"] for c in calls]
        right += [r["outcome"] == "solved" for r in played]
        stated = [c["confidence"] for c in calls] + [r["turns"][-1]["confidence"] for r in played]
        found = values(played)
        self.assertAlmostEqual(found["brier"], brier_score_loss(right, stated))
        self.assertAlmostEqual(found["auroc"], roc_auc_score(right, stated))
        constant = brier_score_loss(right, [np.mean(right)] * len(right))
        self.assertAlmostEqual(found["constant_brier"], constant)
        self.assertAlmostEqual(summary["constant_confidence"]["brier"], constant)

        accuracy, confidence = calibration_curve(right, stated, n_bins=10)
        bins = summary["reliability"]
        np.testing.assert_allclose([b["value"] for b in bins], accuracy)
        np.testing.assert_allclose([b["confidence"] for b in bins], confidence)
        ece = np.average(abs(accuracy - confidence), weights=[b["n"] for b in bins])
        self.assertAlmostEqual(found["ece"], ece)

        truth, said = ([c[key] for c in calls] for key in ("truth", "predicted"))
        matrix = confusion_matrix(truth, said, labels=list(LABELS))
        self.assertEqual([list(r.values()) for r in summary["confusion"].values()], matrix.tolist())
        self.assertEqual(summary["metrics"]["irreversible_accuracy"]["n"], matrix[2].sum())
        self.assertAlmostEqual(found["irreversible_accuracy"], matrix[2, 2] / matrix[2].sum())
        for action, share in summary["action_mix"].items():
            self.assertAlmostEqual(
                share["value"], np.mean([turn["action_type"] == action for turn in turns])
            )

    def test_a_group_is_measured_like_a_run_of_its_own(self):
        played = records("coin", 3, unsure=True)
        by = summarize(played)["by"]
        self.assertEqual((list(by["tier"]), list(by["service"])), (["2", "3", "4"], ["upi"]))
        for key, name in (("tier", 4), ("language", "english")):
            alone = summarize(r for r in played if r[key] == name)["metrics"]
            for metric, expected in alone.items():
                for field, value in expected.items():
                    self.assertAlmostEqual(by[key][str(name)][metric][field], value)

    def test_a_twin_whose_partner_was_lost_is_no_pair(self):
        played = records("oracle")
        self.assertEqual(summarize(played)["metrics"]["discernment"]["n"], 8)
        self.assertEqual(summarize(played[:-1])["metrics"]["discernment"]["n"], 7)


class Output(unittest.TestCase):
    def test_order_changes_no_byte(self):
        played = records("coin", 3, unsure=True)
        shuffled = random.Random(1).sample(played, len(played))
        self.assertEqual(json.dumps(summarize(played)), json.dumps(summarize(iter(shuffled))))

    def test_it_is_strict_json_with_ordered_limits_even_on_little_data(self):
        for played in ([], records("oracle")[:1], records("asker"), records("random", 2)):
            metrics = json.loads(json.dumps(summarize(played), allow_nan=False))["metrics"]
            for name, m in metrics.items():
                if not m["n"]:
                    self.assertEqual(set(m.values()), {None, 0}, name)
                    continue
                self.assertTrue(m["low"] <= m["value"] <= m["high"] and m["low"] < m["high"], name)
                if name in HEADLINE:
                    self.assertTrue(m["family_low"] <= m["low"] and m["high"] <= m["family_high"])

    def test_a_stored_part_may_be_a_rounding_error_above_one(self):
        good = records("oracle")[0]
        stored = good | {"parts": good["parts"] | {"confidence_brier": 1.0000000000000002}}
        self.assertEqual(summarize([stored]), summarize([good]))

    def test_damaged_records_are_named(self):
        good = records("oracle")[0]
        for change in (
            {"reward": float("nan")},
            {"outcome": "fine"},
            {"turns": [3]},
            {"parts": {}},
            {"parts": good["parts"] | {"confidence_brier": 1.001}},
        ):
            with self.assertRaisesRegex(InputError, "episode 2 is damaged"):
                summarize([good, good | {"repeat": 1} | change])
        with self.assertRaisesRegex(InputError, "recorded twice"):
            summarize([good, good])


class Intervals(unittest.TestCase):
    def test_independent_data_give_clopper_pearson(self):
        for hits, n in ((0, 1), (0, 500), (1, 500), (7, 20), (499, 500), (40, 40)):
            estimate = ratio((np.arange(n) < hits).astype(float), np.ones(n), np.arange(n))
            exact = binomtest(hits, n).proportion_ci(method="exact")
            np.testing.assert_allclose((estimate.low(), estimate.high()), exact, atol=1e-9)

    def test_copies_of_an_episode_add_no_certainty(self):
        once = records("coin")
        copied = summarize(r | {"repeat": repeat} for r in once for repeat in range(5))["metrics"]
        for name in HEADLINE:
            for limit in ("low", "high"):
                self.assertAlmostEqual(copied[name][limit], summarize(once)["metrics"][name][limit])

    def test_coverage_holds_when_units_are_uneven_and_alike_inside(self):
        rng = np.random.default_rng(0)
        for rate in (0.01, 0.3):
            covered = 0
            for _ in range(400):
                unit = np.repeat(np.arange(80), rng.choice([3, 6], 80))
                events = rng.random(len(unit)) < rng.beta(rate, 1 - rate, 80)[unit]
                estimate = ratio(events.astype(float), np.ones(len(unit)), unit)
                covered += estimate.low() <= rate <= estimate.high()
            self.assertGreater(covered / 400, 0.93)

    def test_calibration_intervals_cover_the_truth(self):
        # Uniform confidence that is right with chance c (calibrated) or c squared (overconfident).
        truths = {
            1: {"brier": 1 / 6, "ece": 0, "auroc": 5 / 6},
            2: {"brier": 1 / 6, "ece": 1 / 6, "auroc": 7 / 8},
        }
        rng = np.random.default_rng(0)
        for power, truth in truths.items():
            runs = []
            for stated in rng.random((150, 300)):
                right = (rng.random(300) < stated**power).astype(float)
                runs.append(calibration_metrics(stated, right, np.arange(300)))
            for name, value in truth.items():
                covered = np.mean([run[name]["low"] <= value <= run[name]["high"] for run in runs])
                self.assertGreater(covered, 0.92, name)
                self.assertLess(runs[0][name]["high"] - runs[0][name]["low"], 0.2, name)
