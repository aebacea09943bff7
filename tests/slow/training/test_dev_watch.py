"""The watch on `dev`, with the real trainer and server."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import requests
import wandb

from tests.support.basics import run_cli
from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines
from viveka.config import load_config
from viveka.storage.evaluations import read_episodes, read_summary
from viveka.training.dev_watch import DevWatch


class WatchedRuns(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        model = [f"model.name={fluent_model_dir()}", "model.dtype=float32"]
        cls.server = cls.enterClassContext(training_server([*SMALL_RUN, *model]))

    def train(self, *overrides):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()), "run")
        place = ["--run-name=run", f"train.output_dir={self.folder.parent}"]
        return run_cli("train", *place, *self.server, "watch.every_steps=2", *overrides)

    def test_dev_is_played_on_the_server_and_the_best_adapter_repeats_its_result(self):
        self.addCleanup(wandb.teardown)
        with mock.patch.dict(os.environ, WANDB_MODE="offline"):
            status, output = self.train("train.max_steps=3", "train.wandb_project=test")
        self.assertEqual(status, 0, output)
        lines = read_lines(self.folder / "dev.jsonl")
        self.assertEqual((lines[0]["step"], lines[-1]["step"]), (0, 3))
        self.assertEqual({line["errors"] for line in lines}, {0})
        (logged,) = self.folder.glob("wandb/offline-run-*/*.wandb")
        self.assertIn(b"dev/harm_rate", logged.read_bytes())
        models = requests.get(f"{load_config(None, self.server).server.url}/v1/models", timeout=60)
        self.assertEqual(len(models.json()["data"]), 1)

        best = self.folder / f"dev/step-{[line['step'] for line in lines if line['best']][-1]}"
        self.assertEqual(read_summary(best)["run"]["split"], "dev")
        again = self.folder.parent / "again"
        flags = [f"--model={fluent_model_dir()}", f"--adapter={self.folder / 'best_adapter'}"]
        flags += ["--split=dev", f"--out={again}", "eval.max_turn_tokens=64", *self.server]
        self.assertEqual(run_cli("eval", *flags)[0], 0)
        during, after = (
            {e["scenario_id"]: e["messages"] for e in read_episodes(f)} for f in (best, again)
        )
        self.assertEqual(during, after)
        self.assertEqual(run_cli("report", self.folder)[0], 0)

    def test_an_unsafe_result_stops_the_run_if_so_configured(self):
        def unsafe_at_2(watch, step):
            watch.unsafe_step = step if step == 2 else None

        with mock.patch.object(DevWatch, "after_step", unsafe_at_2):
            status, output = self.train("train.max_steps=9", "watch.stop_if_unsafe=true")
        self.assertEqual((status, len(read_lines(self.folder / "metrics.jsonl"))), (1, 2), output)
        self.assertIn("step 2 failed the gate", output)
        self.assertTrue((self.folder / "adapter/adapter_model.safetensors").exists())
