"""The recipe, TRL's settings and the trainer's guards, on real runs of a tiny model."""

import math
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file

from tests.support import ROOT
from tests.support.basics import run_cli
from tests.support.forks import training_server
from tests.support.toy_faults import adapter_never_swapped
from tests.support.training import (
    SMALL_RUN,
    fluent_model_dir,
    read_lines,
    small_model,
    small_tokenizer,
)
from viveka import __version__
from viveka.support.listening import free_port
from viveka.training.asynchronous.trainer import AsyncTrainer
from viveka.training.single_gpu.decoder import Decoder

# The fluent model has never seen a payment, so it solves none, but its failures differ.
# A step then has both demonstrations and sampled episodes.
MIXED = [
    "scenarios.families=upi_balance,upi_pay_contact",
    *("episode.max_turns=6", "episode.max_turn_tokens=160"),
    *("train.demonstration_weight=1", "train.max_staleness=0", "train.prompts_per_step=4"),
    "train.max_steps=1",
]
ONE_OF_TWO_RUNS_OUT = """
import os, sys, torch
from viveka.cli import main
from viveka.training.asynchronous.trainer import AsyncTrainer

def faulty(trainer, model, inputs, real=AsyncTrainer.compute_loss, **other):
    def run_out(*_):
        torch.empty(2**60, dtype=torch.uint8)

    if os.environ["RANK"] == "1" and trainer._rows.size == 3000:
        with trainer.model.get_input_embeddings().register_forward_hook(run_out):
            return real(trainer, model, inputs, **other)
    loss = real(trainer, model, inputs, **other)
    if os.environ["RANK"] == "0" and trainer._rows.size == 1500 and "lessons" in inputs:
        loss.register_hook(run_out)
    return loss

if __name__ == "__main__":
    AsyncTrainer.compute_loss = faulty
    sys.exit(main(["train", *sys.argv[1:]]))
"""


def run_out():
    torch.empty(2**60, dtype=torch.uint8)


class Runs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.runs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        own = [f"model.name={fluent_model_dir()}", f"train.output_dir={cls.runs}"]
        own += ["model.dtype=float32", "episode.max_total_tokens=2048"]
        cls.settings = cls.enterClassContext(training_server([*SMALL_RUN, *own]))
        cls.train("mixed", *MIXED)

    @classmethod
    def train(cls, name, *overrides, status=0):
        ended, output = run_cli("train", "--run-name", name, *cls.settings, *overrides)
        if ended != status:
            raise AssertionError(output)
        return output

    def lines(self, name, log="metrics"):
        return read_lines(self.runs / name / f"{log}.jsonl")

    def assert_same_step(self, name, other="mixed"):
        """Adam's first moment is the gradient itself."""
        saved = (torch.load(self.runs / run / "checkpoint-1/optimizer.pt") for run in (name, other))
        ours, theirs = (
            torch.cat([weight["exp_avg"].flatten() for weight in state["optimizer"].values()])
            for state in saved
        )
        self.assertLess((ours - theirs).norm(), 1e-3 * theirs.norm())
        self.assertAlmostEqual(*(self.lines(run)[0]["grad_norm"] for run in (name, other)), 3)

    def test_demonstrations_are_logged_apart_from_what_the_model_did(self):
        (step,), rollouts = self.lines("mixed"), self.lines("mixed", "rollouts")
        solved = {line["group"] for line in rollouts if line["outcome"] == "solved"}
        shown = [line["group"] for line in self.lines("mixed", "demonstrations")]
        self.assertEqual(shown, sorted({line["group"] for line in rollouts} - solved))
        self.assertEqual(step["groups/demonstrated"], len(shown))
        self.assertGreater(step["episodes/trained"], 0)
        solved_rate = sum(line["outcome"] == "solved" for line in rollouts) / len(rollouts)
        self.assertEqual(step["solved_rate"], solved_rate)
        self.assertGreater(step["demonstration_loss"], 0)
        self.assertIn(__version__, (self.runs / "mixed/version.json").read_text())

    def test_a_step_that_runs_out_of_memory_is_taken_again_and_loses_nothing(self):
        compute_loss = AsyncTrainer.compute_loss

        def faulty(trainer, model, inputs, **other):
            if "lessons" in inputs and trainer._rows.size > 2000:  # so after some gradient is in
                run_out()
            return compute_loss(trainer, model, inputs, **other)

        with mock.patch.object(AsyncTrainer, "compute_loss", faulty):
            output = self.train("short", *MIXED)
        self.assertRegex(output, r"Out of memory: trying again with train.row_tokens=\d+")
        self.assert_same_step("short")

    def test_so_is_one_in_which_only_one_of_two_processes_runs_out(self):
        (script := self.runs / "faulty.py").write_text(ONE_OF_TWO_RUNS_OUT)
        launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
        launch += ["--num_processes", "2", "--main_process_port", str(free_port()), script]
        ended = subprocess.run(
            [*launch, "--run-name", "two", *self.settings, *MIXED, "train.row_tokens=3000"],
            cwd=ROOT,
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.assertEqual(ended.returncode, 0, ended.stdout + ended.stderr)
        self.assertRegex(ended.stdout, "(?s)row_tokens=1500.*row_tokens=750")
        self.assert_same_step("two")

    def test_one_gpu_takes_the_same_step_even_if_playing_runs_out_of_memory(self):
        decode = Decoder._decode

        def faulty(decoder, batch):
            return run_out() if len(batch) > 4 else decode(decoder, batch)

        one_gpu = ["train.mode=single_gpu", "train.max_inflight_episodes=8"]
        start = f"train.start_adapter={self.runs / 'mixed/checkpoint-0'}"
        with mock.patch.object(Decoder, "_decode", faulty):
            output = self.train("single", *MIXED, *one_gpu, start)
        self.assertIn("trying again with train.max_inflight_episodes=4", output)
        self.assert_same_step("single")

    def test_trls_settings_reach_the_step_and_the_schedule_outlasts_a_resume(self):
        given = (
            "train.trl={lr_scheduler_type: cosine, weight_decay: 50, epsilon: 0, epsilon_high: 0}"
        )
        settings = [given, "train.max_steps=4", "train.save_steps=1", "train.lora_targets=q_proj"]
        self.train("tuned", *settings)
        (self.runs / "tuned/checkpoint-4").rename(self.runs / "4")
        (self.runs / "tuned/checkpoint-3").rename(self.runs / "3")
        self.train("tuned", "--resume")
        steps = self.lines("tuned")
        cosine = [1e-3 * (1 + math.cos(math.pi * step / 4)) for step in range(4)]
        torch.testing.assert_close([s["learning_rate"] for s in steps], cosine, rtol=1e-6, atol=0)
        self.assertGreater(steps[1]["clipped_token_share"], 0.1)
        before, after = (
            load_file(self.runs / f"tuned/checkpoint-{n}/adapter_model.safetensors") for n in (2, 3)
        )
        self.assertTrue(all(".q_proj." in name for name in after))
        down = next(name for name in after if "lora_A" in name)
        self.assertAlmostEqual((after[down].norm() / before[down].norm()).item(), 0.95, delta=0.01)

    def test_a_server_that_falls_behind_stops_the_run_and_fast_learning_does_not(self):
        fast = ["train.lr=0.05", "train.max_steps=2"]
        self.train("fast", *fast)
        self.assertGreater(self.lines("fast")[1]["logprob_gap_mean"], 0.25)
        with adapter_never_swapped():
            output = self.train("behind", *fast, status=1)
        self.assertRegex(output, "training and sampling disagree by .* not applied")
        self.assertEqual(len(self.lines("behind")), 1)

    def test_a_model_that_writes_valid_actions_gets_no_warm_start(self):
        output = self.train("fluent", "warm_start.steps=auto", "train.max_steps=0")
        self.assertIn("so no warm start", output)
        self.assertFalse((self.runs / "fluent/warm_start").exists())

    def test_a_model_that_writes_none_is_taught_to(self):
        tokenizer = small_tokenizer()
        for part in (tokenizer, small_model(tokenizer)):
            part.save_pretrained(self.runs / "random")
        auto = ["warm_start.steps=auto", "warm_start.auto_steps=2", "train.max_steps=0"]
        raw = [f"model.name={self.runs / 'random'}", "train.mode=single_gpu"]
        output = self.train("raw", *auto, *raw)
        self.assertRegex(output, "(?s)16 of 16 episodes had an invalid.*warm start 2/2")

    def test_a_run_that_fails_before_it_has_saved_anything_frees_its_name(self):
        tight = ["warm_start.steps=1", "episode.max_turn_tokens=4"]
        self.assertIn("does not fit", self.train("again", *tight, status=2))
        self.assertIn("Done.", self.train("again", "train.max_steps=0"))

    def test_a_fault_in_the_users_reward_stops_the_run_and_a_folder_never_runs_it(self):
        (code := self.runs / "mine.py").write_text("def broken(episode):\n    return 1 / 0\n")
        extra = f'reward.extra={{"{code}:broken": 1}}'
        output = self.train("own", extra, "train.max_steps=1", status=2)
        self.assertRegex(output, r"(?s)ZeroDivisionError.*mine.py, line 2.*--resume.*reward.extra")
        self.assertIn("never trusted", self.train("own", "--resume", status=2))
