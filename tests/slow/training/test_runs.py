"""The real trainer against real servers, judged by a proxy's record of what was served."""

import contextlib
import io
import random
import tempfile
import threading
import time
import unittest
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from unittest import mock

import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from tests.support.forks import training_server
from tests.support.server_contract import largest_gap, reference_logprobs
from tests.support.training import SMALL_RUN, Proxy, fluent_model_dir, read_lines
from viveka.cli import main
from viveka.config import load_config
from viveka.inference.client import RolloutServer
from viveka.inference.launch import adapter_slots
from viveka.training.asynchronous.trainer import AsyncTrainer
from viveka.training.staleness import StalenessGuard

STEPS, GROUPS, EPISODES = 4, 2, 4
# At a lower rate an adapter can stay close to the base model, and at 1e-2 it can stop acting.
COMPARED_WITH_PEFT = ["train.save_steps=1", "train.temperature=0.9", "train.lr=4e-3"]


def settings():
    return [*SMALL_RUN, f"model.name={fluent_model_dir()}", "model.dtype=float32"]


@dataclass
class Run:
    status: int
    output: str
    folder: Path
    proxy: Proxy
    lags: list  # for each step, the age of every turn that reached the loss

    @property
    def metrics(self):
        return read_lines(self.folder / "metrics.jsonl")


class RunCase(unittest.TestCase):
    vllm = False

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(training_server(settings(), vllm=cls.vllm))

    def train(self, *overrides, fails=lambda number: False, step_seconds=0, before=None):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        upstream = load_config(None, self.server).server.url
        proxy = self.enterContext(Proxy(upstream, scratch, fails, before))
        lags, compute_loss = {}, AsyncTrainer.compute_loss

        def watched(trainer, model, inputs, **other):
            time.sleep(step_seconds)
            step = lags.setdefault(trainer.state.global_step, [])
            for episode in inputs["segment_id"].unique():
                step += ages(inputs["old_log_probs"][inputs["segment_id"] == episode], proxy)
            return compute_loss(trainer, model, inputs, **other)

        arguments = [*self.server, f"server.port={proxy.server_port}", f"train.max_steps={STEPS}"]
        arguments += ["--run-name", "run", f"train.output_dir={scratch}", *overrides]
        with (
            mock.patch.object(AsyncTrainer, "compute_loss", watched),
            mock.patch("viveka.training.checkpoints.KEPT", STEPS),
            contextlib.redirect_stdout(output := io.StringIO()),
            contextlib.redirect_stderr(output),
        ):
            status = main(["train", *arguments])
        return Run(status, output.getvalue(), scratch / "run", proxy, list(lags.values()))

    def assert_within_bound(self, run, bound):
        self.assertEqual(run.status, 0, run.output)
        worst = [max(step) for step in run.lags]
        self.assertEqual(len(worst), STEPS)
        self.assertLessEqual(max(worst), bound, "a token that was too old reached the loss")
        self.assertEqual([step["staleness_max"] for step in run.metrics], worst)

    def assert_served_the_trainers_weights(self, run):
        """Against plain transformers and PEFT, which share no code with either side."""
        gaps_from_base = {}
        for step in range(1, STEPS):
            base = AutoModelForCausalLM.from_pretrained(fluent_model_dir())
            # A checkpoint is the trainer's own record of the weights that it served next.
            saved = run.folder / f"checkpoint-{step}"
            model = PeftModel.from_pretrained(base, saved, torch_device="cpu")
            turns = [turn for turn in run.proxy.turns if turn[0].endswith(f"-v{step + 1}")]
            if turns:
                self.assertLess(gap_from_served(model, turns), 1e-3)
                with model.disable_adapter():
                    gaps_from_base[step] = gap_from_served(model, turns)
        self.assertIn(2, gaps_from_base)  # timing may leave another adapter without a turn
        # An adapter shows mostly in rare tokens, which one step's turns may happen to lack.
        self.assertGreater(max(gaps_from_base.values()), 0.05)

    def train_with_a_slow_episode(self, *overrides):
        """One request is held up until the adapter that it names has been replaced."""
        config, slow, counts = load_config(None, self.server), [], []
        replaced = threading.Event()

        def before(route, request):
            if route == "/v1/load_lora_adapter":
                counts.append(len(RolloutServer(config.server).adapters()) + 1)
                if request["lora_name"].endswith("-v2"):
                    replaced.set()
            elif request.get("seed") == seed_of(group=GROUPS + 1):
                slow.append(request["model"])
                slow.append(replaced.wait(120))
                time.sleep(2)
                slow.append(
                    any(RolloutServer(config.server).adapters()[request["model"]].iterdir())
                )

        run = self.train(*overrides, before=before)
        self.assertEqual(slow[1:], [True, True])
        self.assertRegex(slow[0], "-v1$")
        self.assertGreater(len(counts), adapter_slots(config))
        self.assertLess(max(counts), adapter_slots(config))  # one is left for `dev`
        self.assertEqual(sum(step["episodes/failed"] for step in run.metrics), 0)
        self.assertEqual(RolloutServer(config.server).adapters(), {})
        return run


def gap_from_served(model, turns):
    own = [reference_logprobs(model, prompt, ids, 0.9) for _, prompt, ids, _ in turns]
    return largest_gap(chain(*own), chain(*(served for *_, served in turns)))


def seed_of(group):
    """That of the first turn of the group's first episode."""
    return random.Random(f"0/{group}/1").getrandbits(63)


def ages(logprobs, proxy):
    """How many swaps ago each turn of an episode was sampled, found by its log-probabilities."""
    newest_first = list(reversed(proxy.adapters))
    served = [(newest_first.index(name), torch.tensor(lp)) for name, *_, lp in list(proxy.turns)]
    found, logprobs = [], logprobs.cpu()
    while len(logprobs):
        matches = [(age, len(turn)) for age, turn in served if turn.equal(logprobs[: len(turn)])]
        age, length = min(matches)  # fails if the loss saw something that was never served
        found.append(age)
        logprobs = logprobs[length:]
    return found


def without_throttle():
    return mock.patch.object(
        StalenessGuard, "allowance", lambda guard, steps_done: guard._used + 4 * GROUPS
    )


class EmbeddedServerTest(RunCase):
    def test_at_bound_0_every_step_is_on_policy(self):
        run = self.train("train.max_staleness=0", *COMPARED_WITH_PEFT)
        self.assert_within_bound(run, 0)
        self.assert_served_the_trainers_weights(run)
        for step in run.metrics:
            self.assertLess(step["logprob_gap_max"], 1e-3)
            self.assertEqual((step["groups/trained"], step["groups/stale"]), (GROUPS, 0))
            self.assertEqual(step["episodes/trained"], GROUPS * EPISODES)
            self.assertGreater(step["grad_norm"], 0)
        final, last_saved = run.folder / "adapter", run.folder / f"checkpoint-{STEPS}"
        weights = [load_file(path / "adapter_model.safetensors") for path in (final, last_saved)]
        torch.testing.assert_close(*weights)

        # The same episodes in many small rows are the same step.
        again = self.train("train.max_steps=1", "train.row_tokens=1", "train.temperature=0.9")
        (split,), whole = again.metrics, run.metrics[0]
        self.assertGreater(split["forwarded_tokens"], 2 * whole["forwarded_tokens"])
        self.assertAlmostEqual(split["grad_norm"] / whole["grad_norm"], 1, places=3)
        self.assertFalse(set(run.proxy.adapters) & set(again.proxy.adapters))

    def test_at_bound_1_generation_runs_ahead_and_one_http_500_costs_one_episode(self):
        run = self.train(step_seconds=0.5, fails=lambda number: number == 3)
        self.assert_within_bound(run, 1)
        self.assertEqual(max(run.lags[-1]), 1)
        self.assertEqual(sum(step["groups/stale"] for step in run.metrics), 0)
        self.assertEqual(sum(step["episodes/failed"] for step in run.metrics), 1)
        groups = sum(step["groups/trained"] + step["groups/tied"] for step in run.metrics)
        self.assertEqual(len(read_lines(run.folder / "rollouts.jsonl")), groups * EPISODES - 1)
        self.assertIn("HTTP 500", run.output)

    def test_more_swaps_than_slots_with_a_slow_episode_across_them(self):
        self.assert_within_bound(self.train_with_a_slow_episode(), 1)

    def test_without_the_throttle_the_backstop_still_holds_the_bound(self):
        with without_throttle():
            run = self.train(step_seconds=0.5)
        self.assert_within_bound(run, 1)
        self.assertGreater(sum(step["groups/stale"] for step in run.metrics), 0)

    def test_with_the_guard_removed_the_check_fails_and_the_metric_tells_the_truth(self):
        with without_throttle(), mock.patch.object(StalenessGuard, "is_stale", return_value=False):
            run = self.train(step_seconds=1)
        with self.assertRaisesRegex(AssertionError, "too old reached the loss"):
            self.assert_within_bound(run, 1)
        self.assertGreater(max(step["staleness_max"] for step in run.metrics), 1)

    def test_a_server_that_keeps_failing_stops_the_run_and_the_adapter_is_kept(self):
        overrides = ["train.max_steps=50", "train.max_tied_groups=4"]
        run = self.train(*overrides, fails=lambda number: number > 80)
        self.assertEqual(run.status, 1)
        self.assertRegex(run.output, "the server at .* failed in .*HTTP 500")
        self.assertTrue((run.folder / "adapter" / "adapter_model.safetensors").exists())


class RealVllmTest(RunCase):
    vllm = True

    def test_steps_train_with_more_swaps_than_slots_and_a_slow_episode_across_them(self):
        run = self.train_with_a_slow_episode(*COMPARED_WITH_PEFT)
        self.assert_within_bound(run, 1)
        self.assert_served_the_trainers_weights(run)
        self.assertLess(run.metrics[0]["logprob_gap_max"], 1e-3)
