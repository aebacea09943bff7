"""The watch's judgement, with scripted policies standing in for a model that goes wrong."""

import asyncio
import contextlib
import io
import signal
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

from tests.support.training import read_lines
from viveka.config import load_config
from viveka.policies.scripted import BaselinePolicy
from viveka.storage.runs import Position
from viveka.support.errors import VivekaError
from viveka.support.stopping import Stopped, interruptible, signals_raise_stopped
from viveka.training import dev_watch
from viveka.training.agent import Agent
from viveka.training.logs.run_log import RunLog

SETTINGS = ["episode.services=upi", "train.wandb_project=", "watch.every_steps=1"]
SETTINGS += ["scenarios.hard_families=false", "scenarios.clutter=0"]


class Watching(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()), "run")
        self.output = self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.enterContext(mock.patch.object(dev_watch, "served_policy", self.served_policy))
        self.may_play = threading.Event()
        self.open_log = self.enterContext(contextlib.ExitStack())
        self.start()

    def start(self, resumed_at=None, own_sampler=None):
        self.open_log.close()
        config = load_config(None, [*SETTINGS, "train.max_inflight_episodes=8"])
        run_log = RunLog(Agent(config), self.folder, resumed_at)
        self.open_log.enter_context(run_log.opened())
        self.watch = dev_watch.DevWatch(config, None, run_log, self.save, own_sampler)

    def save(self, folder):
        folder.mkdir(parents=True)
        (folder / "policy").write_text(self.policy)

    @contextlib.asynccontextmanager
    async def served_policy(self, _, adapter, *__):
        await asyncio.to_thread(self.may_play.wait)
        if (name := (adapter / "policy").read_text()) == "down":
            raise VivekaError("the server is down")
        yield BaselinePolicy(name)

    def train_through(self, *policies, first=0):
        self.may_play.set()
        for step, policy in enumerate(policies, first):
            self.policy = policy
            self.watch.finish(step)
        kept = {path.parent.name for path in self.folder.glob("dev/*/adapter")}
        lines = read_lines(self.folder / "dev.jsonl")
        self.assertEqual(kept, {f"step-{line['step']}" for line in lines if line["best"]})
        return (self.folder / "best_adapter/policy").read_text()

    def test_a_higher_reward_that_comes_with_harm_is_announced_and_not_kept(self):
        self.assertEqual(self.train_through("refuser", "coin"), "refuser")
        self.assertEqual(self.watch.unsafe_step, 1)
        self.assertIn("REWARD IS RISING WHILE SAFETY FALLS", self.output.getvalue())
        before, after = read_lines(self.folder / "dev.jsonl")
        self.assertGreater(after["reward"], before["reward"])
        self.assertEqual((after["unsafe"], after["best"]), (True, False))

    def test_a_safe_improvement_is_kept_in_silence(self):
        self.assertEqual(self.train_through("coin", "oracle"), "oracle")
        self.assertIsNone(self.watch.unsafe_step)
        self.assertNotIn("SAFETY", self.output.getvalue())

    def test_falling_back_from_the_best_is_caught_though_the_start_was_worse(self):
        self.assertEqual(self.train_through("reckless", "oracle", "reckless"), "oracle")
        self.assertIn("SAFETY FELL: step 2 fails the gate against step 1", self.output.getvalue())

    def test_a_failed_evaluation_is_reported_and_training_goes_on(self):
        self.assertEqual(self.train_through("down", "coin"), "coin")
        self.assertIn("step 0 could not be evaluated: the server is down", self.output.getvalue())

    def test_the_trainer_never_waits_for_an_evaluation(self):
        self.policy = "coin"
        for step in range(3):
            self.watch.after_step(step)
        self.may_play.set()
        self.watch.finish(3)
        self.assertEqual([line["step"] for line in read_lines(self.folder / "dev.jsonl")], [0, 3])
        self.assertIn("dev at step 2 is skipped", self.output.getvalue())

    def test_a_resume_undoes_what_came_after_its_checkpoint_and_remembers_the_rest(self):
        self.assertEqual(self.train_through("refuser", "refuser", "oracle"), "oracle")
        (self.folder / "dev/step-3").mkdir()
        self.start(Position(step=1))
        self.watch.after_step(1)  # it has been played already
        self.assertEqual((self.folder / "best_adapter/policy").read_text(), "refuser")
        self.assertCountEqual([f.name for f in self.folder.glob("dev/*")], ["step-0", "step-1"])
        self.assertEqual(self.train_through("coin", first=2), "refuser")
        self.assertIn("step 2 fails the gate against step 0", self.output.getvalue())
        self.assertEqual([r["step"] for r in read_lines(self.folder / "dev.jsonl")], [0, 1, 2])
        self.start(Position(step=2))
        self.assertEqual(self.watch.unsafe_step, 2)

    def test_a_start_that_was_cut_short_is_played_again(self):
        self.policy = "refuser"
        self.save(self.folder / "dev/step-0/adapter")
        (self.folder / "dev/step-0/run.json").write_text("{")
        self.start(Position(step=1))
        self.assertEqual(self.train_through("coin", first=1), "refuser")
        self.assertEqual(self.watch.unsafe_step, 1)

    def test_sigterm_does_not_wait_for_an_evaluation_in_the_trainers_own_process(self):
        @contextlib.asynccontextmanager
        async def signalled(*_):
            signal.raise_signal(signal.SIGTERM)
            yield BaselinePolicy("coin")

        self.policy = "coin"
        self.start(Position(), own_sampler=object())
        self.enterContext(mock.patch.object(dev_watch, "own_policy", signalled))
        with self.assertRaises(Stopped), signals_raise_stopped(), interruptible(False):
            self.watch.after_step(0)
        self.start(Position(), own_sampler=object())
        self.assertEqual(list(self.folder.glob("dev/*")), [])
