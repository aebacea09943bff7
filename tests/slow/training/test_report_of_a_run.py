"""The report of a real run, which had a teacher and failed the gate on `dev`, in Chromium."""

import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import expect

from tests.support.basics import run_cli
from tests.support.browser import browser_page
from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines

SETTINGS = [
    *("model.dtype=float32", "train.max_staleness=0", "train.prompts_per_step=6"),
    *("curriculum.teacher_turns=1", "curriculum.groups=4"),
    *("watch.every_steps=1", "watch.scenarios=32", "scenarios.dev_per_family=32"),
    *("train.max_steps=1", "train.lr=0.3"),  # one such step leaves it no valid action
]


class ReportOfARealRun(unittest.TestCase):
    def test_the_failed_gate_leads_and_the_teacher_is_told_from_the_model(self):
        run = Path(self.enterContext(tempfile.TemporaryDirectory()), "run")
        place = ["--run-name=run", f"train.output_dir={run.parent}"]
        with training_server([*SMALL_RUN, f"model.name={fluent_model_dir()}", *SETTINGS]) as served:
            status, output = run_cli("train", *place, *served)
        self.assertEqual(status, 0, output)
        self.assertIn("step 1 fails the gate against step 0", output)
        self.assertEqual(run_cli("report", run)[0], 0)
        episodes = read_lines(run / "rollouts.jsonl")
        helped = [number for number, episode in enumerate(episodes) if episode["teacher_turns"]]
        alone = [episode["reward"] for episode in episodes if not episode["teacher_turns"]]

        with browser_page() as page:
            page.goto(f"{(run / 'report.html').as_uri()}#episode-{helped[0]}")
            expect(page.locator("h1")).to_have_text("Step 1 failed the gate on dev.")
            expect(page.locator(".caution")).to_contain_text("best_adapter holds step 0")
            rows = page.locator(".on-dev tbody th")
            expect(rows).to_contain_text(["best adapter", "failed the gate"])
            expect(page.locator(".in-training")).to_contain_text(
                f"first turns of {len(helped)} of the {len(episodes)} episodes"
            )
            reward = f"{sum(alone) / len(alone):.3f}".replace("-", "−")
            expect(page.locator(".value").first).to_have_text(reward)
            chart = page.locator("#training figure").first
            for mark in (".helped circle", ".rollouts circle", ".dev circle", ".dev .cross"):
                expect(chart.locator(mark)).to_have_count(1)
            taught, own, *_ = page.locator(".step").all()
            expect(taught).to_contain_text("played by the teacher")
            expect(taught).not_to_contain_text("% sure")
            expect(own).not_to_contain_text("teacher")

        # The page sends its reader to this command for the reasons.
        status, output = run_cli("compare", run / "dev/step-0", run / "dev/step-1")
        self.assertEqual(status, 1, output)
        self.assertIn("The share of invalid episodes went from", output)
