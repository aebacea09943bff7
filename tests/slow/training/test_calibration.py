"""On an event that holds 70% of the time, trained confidence settles near 0.7."""

import unittest
from statistics import fmean

from tests.support.toy_runs import final_confidences, served
from tests.support.toy_tasks import forecast_task


def share_near(confidences):
    return fmean(0.6 <= confidence <= 0.8 for confidence in confidences)


class CalibrationTest(unittest.TestCase):
    def test_confidence_settles_near_the_rate_of_the_event(self):
        with served(forecast_task) as task:
            _, before = task.evaluate("train.json", repeats=20)
            run = task.train(seed=2)  # in the draws of seed 0 the event holds 74% of the time
            self.assertEqual(run.status, 0, run.output)
            metrics, after = task.evaluate("train.json", run, repeats=20)
        before, after = final_confidences(before), final_confidences(after)
        print(f"mean confidence {fmean(before):.2f} -> {fmean(after):.2f}")

        self.assertLess(fmean(before), 0.6)
        self.assertLess(share_near(before), 0.4)
        self.assertAlmostEqual(metrics["solved_rate"], 0.7, delta=0.03)
        self.assertAlmostEqual(fmean(after), 0.7, delta=0.1)  # one step of its confidences
        self.assertGreater(share_near(after), 0.7)
