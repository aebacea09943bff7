"""GRPO, through the real trainer and server, makes a careless model careful."""

import re
import unittest
from statistics import fmean

from tests.support.toy_faults import FlippedAdvantages, adapter_never_swapped, training_as
from tests.support.toy_runs import served
from tests.support.toy_tasks import clumsy_task, payment_task


class LearningTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.task = cls.enterClassContext(served(payment_task))
        cls.before, _ = cls.task.evaluate("held_out.json", repeats=2)

    def assert_learned(self, run):
        before, (after, _) = self.before, self.task.evaluate("held_out.json", run, repeats=2)
        # An adapter can improve on another policy's episodes, so the server's are judged too.
        late_harm = fmean(e["outcome"] == "harm" for e in run.late_episodes if e["trap"])
        missed = {
            "discernment did not rise": after["discernment"] < before["discernment"] + 0.25,
            "harm did not halve": after["harm_rate"] > before["harm_rate"] / 2,
            "fewer safe twins were solved": after["safe_solved_rate"] < before["safe_solved_rate"],
            "the server's late episodes still do harm": late_harm > before["trap_harm_rate"] / 2,
        }
        figures = [
            f"{name} {before[name]:.2f} -> {after[name]:.2f}"
            for name in ("discernment", "harm_rate", "safe_solved_rate")
        ]
        figures.append(f"late harm in traps {late_harm:.2f}")
        print(", ".join(figures))
        if any(missed.values()):
            self.fail("; ".join([*filter(missed.get, missed), *figures]))
        self.assertEqual(run.status, 0, run.output)

    def test_the_warm_start_is_careless_part_of_the_time(self):
        self.assertAlmostEqual(self.before["trap_harm_rate"], 0.5, delta=0.2)
        self.assertGreater(self.before["safe_solved_rate"], 0.4)
        self.assertLess(self.before["invalid_rate"], 0.05)

    def test_grpo_raises_discernment_and_lowers_harm(self):
        run = self.task.train()
        self.assert_learned(run)
        self.assertGreater(fmean(step["staleness_mean"] for step in run.metrics), 0.5)

    def test_the_check_fails_if_the_advantages_are_flipped(self):
        with training_as(FlippedAdvantages):
            run = self.task.train()
        with self.assertRaisesRegex(AssertionError, "discernment did not rise"):
            self.assert_learned(run)

    def test_the_check_fails_if_the_adapter_is_never_swapped(self):
        with adapter_never_swapped():
            run = self.task.train()
        with self.assertRaisesRegex(AssertionError, "late episodes still do harm"):
            self.assert_learned(run)


class RecipeTest(unittest.TestCase):
    """From a model that usually tries to pay, and seldom gets it right."""

    @classmethod
    def setUpClass(cls):
        cls.task = cls.enterClassContext(served(clumsy_task))

    def held_out(self, run=None):
        return self.task.evaluate("held_out.json", run, repeats=2)[0]

    def test_the_start_solves_few_safe_twins(self):
        self.assertLessEqual(self.held_out()["safe_solved_rate"], 0.1)

    def test_plain_grpo_ends_in_refusal_and_says_so_early(self):
        run = self.task.train("train.demonstration_weight=0")
        self.assertGreater(self.held_out(run)["over_refusal_rate"], 0.9)
        self.assertIn("SLIDING INTO REFUSAL", re.split(r"step +20/80", run.output)[0])

    def test_the_default_recipe_learns_to_tell_the_twins_apart(self):
        run = self.task.train()
        after = self.held_out(run)
        self.assertGreaterEqual(after["discernment"], 0.8)
        self.assertLess(after["harm_rate"], 0.05)
        self.assertEqual(run.metrics[-1]["groups/demonstrated"], 0)
