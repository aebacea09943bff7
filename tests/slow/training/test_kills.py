"""Real processes are killed and restarted, and the run must end as if they had not been."""

import contextlib
import io
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file

from tests.support import ROOT
from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines
from viveka.cli import main
from viveka.support.errors import VivekaError
from viveka.support.listening import free_port
from viveka.training.logs.run_log import RunLog

STEPS = 20
VIVEKA = [sys.executable, "-m", "viveka"]
LAUNCH = [sys.executable, "-m", "accelerate.commands.accelerate_cli", "launch"]
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}


class Process(subprocess.Popen):
    def __init__(self, command):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        super().__init__(command, cwd=ROOT, env=ENVIRONMENT, start_new_session=True, **output)
        self.output = ""

    def read_until(self, text):
        for line in self.stdout:
            self.output += line
            if text in line:
                return
        raise AssertionError(f"it ended without saying {text!r}:\n{self.output}")

    def finish(self):
        self.output += self.stdout.read()  # which also waits for every child process
        return self.wait()

    def __exit__(self, *error):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(*error)


class ResumeTest(unittest.TestCase):
    """At a staleness of 0 a run is repeatable, so one that was never disturbed is the judge."""

    @classmethod
    def setUpClass(cls):
        cls.runs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.port = free_port()
        cls.settings = [
            *SMALL_RUN,
            f"model.name={fluent_model_dir()}",
            "model.dtype=float32",
            "server.engine=embedded",
            f"server.port={cls.port}",
            f"train.output_dir={cls.runs}",
            f"train.max_steps={STEPS}",
            "train.max_staleness=0",
            "train.lr=1e-4",  # at 2e-3, rounding grows until even two calm runs draw differently
            "train.seed=1",  # with 0, one CPU had a draw within 2e-8 of the edge between two tokens
            "train.save_steps=2",
            "warm_start.steps=1",
            "warm_start.lr=1e-4",
            "curriculum.teacher_turns=1",
            "curriculum.groups=12",
        ]
        cls.server = cls.enterClassContext(contextlib.ExitStack())
        cls.start_server()
        status, output = cls.train_here("--run-name", "calm", *cls.settings)
        assert status == 0, output

    @classmethod
    def start_server(cls):
        cls.server.enter_context(training_server(cls.settings, port=cls.port))

    @staticmethod
    def train_here(*arguments):
        with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
            return main(["train", *arguments]), said.getvalue()

    def assert_ended_like_the_calm_run(self, name):
        def course(run):
            rollouts = read_lines(self.runs / run / "rollouts.jsonl")
            keys = ("step", "group", "scenario_id", "policy_version", "teacher_turns", "reward")
            return sorted(tuple(line[key] for key in keys) for line in rollouts)

        self.assertEqual(course(name), course("calm"))
        steps = read_lines(self.runs / name / "metrics.jsonl")
        self.assertEqual([step["step"] for step in steps], list(range(1, STEPS + 1)))
        self.assertLess(max(step["logprob_gap_max"] for step in steps), 1e-3)
        weights = [self.runs / run / "adapter/adapter_model.safetensors" for run in (name, "calm")]
        # A fresh optimizer would move each weight by about train.lr, which is 1e-4, at once.
        torch.testing.assert_close(*map(load_file, weights), atol=1e-5, rtol=0)

    def test_the_teachers_help_is_logged_apart_and_then_ends(self):
        first, *_, last = read_lines(self.runs / "calm" / "metrics.jsonl")
        self.assertEqual(("helped/reward" in first, "reward" in first), (True, False))
        self.assertEqual(("helped/reward" in last, "reward" in last), (False, True))
        with contextlib.redirect_stdout(io.StringIO()):
            self.assertEqual(main(["report", str(self.runs / "calm")]), 0)

    def test_a_run_starts_from_an_adapter_unless_that_does_not_fit(self):
        start = self.runs / "calm" / "adapter"
        settings = ["--run-name", "later", *self.settings, f"train.start_adapter={start}"]
        status, output = self.train_here(*settings, "train.lora_r=4")
        self.assertEqual(status, 2)
        self.assertRegex(output, "train.start_adapter: .*needs train.lora_r=8")
        status, output = self.train_here(*settings, "warm_start.steps=0", "train.max_steps=0")
        self.assertEqual(status, 0, output)
        folders = start, self.runs / "later" / "adapter"
        torch.testing.assert_close(*(load_file(f / "adapter_model.safetensors") for f in folders))

    def test_a_warm_start_carries_on_from_its_last_checkpoint(self):
        settings = [*self.settings, "warm_start.steps=6", "warm_start.lr=2e-3", "train.max_steps=0"]
        self.assertEqual(self.train_here("--run-name", "warm", *settings)[0], 0)
        cut = mock.Mock(side_effect=[None] * 4 + [VivekaError("cut")])
        with mock.patch.object(RunLog, "add_warm_start_step", cut):
            self.assertEqual(self.train_here("--run-name", "cut", *settings)[0], 1)
        status, output = self.train_here("--run-name", "cut", "--resume", *settings)
        self.assertEqual(status, 0, output)
        self.assertIn("carries on after its step 4", output)
        weights = (self.runs / run / "adapter/adapter_model.safetensors" for run in ("cut", "warm"))
        torch.testing.assert_close(*map(load_file, weights))
        self.assertEqual(list((self.runs / "cut").glob("warm-start-checkpoint-*")), [])

    def test_a_run_outlives_kills_of_the_trainer_the_server_and_both_and_then_a_sigterm(self):
        folder = self.runs / "rough"
        resume = ["train", "--resume", "--run-name", "rough", f"train.output_dir={self.runs}"]

        with Process([*VIVEKA, "train", "--run-name", "rough", *self.settings]) as trainer:
            trainer.read_until("step  3/")
            trainer.send_signal(signal.SIGSTOP)
            self.assert_a_second_trainer_is_refused(folder, resume)
            trainer.kill()
            trainer.finish()
        whole_lines = {log: log.read_text().splitlines() for log in folder.glob("*.jsonl")}
        for log in whole_lines:
            with log.open("a") as file:
                file.write('{"format": 1, "st')
        (folder / ".checkpoint-12.draft").mkdir()
        (folder / ".checkpoint-12.draft" / "optimizer.pt").write_text("half")

        with Process([*VIVEKA, *resume]) as trainer:
            trainer.read_until("step  5/")
            self.server.close()
            trainer.read_until("Lost the server")
            self.start_server()
            trainer.read_until("The server is back")
            trainer.read_until("step  9/")
            trainer.kill()
            self.server.close()
            trainer.finish()
        self.assertNotIn("warm start", trainer.output)

        launch = [*LAUNCH, "--num_processes", "1", "-m", "viveka"]
        with Process([*launch, *resume, "train.save_steps=1000"]) as trainer:
            self.start_server()
            trainer.read_until("step 11/")
            trainer.terminate()
            trainer.finish()
        self.assertIn("stopped by SIGTERM", trainer.output)
        self.assertNotIn("Traceback", trainer.output)
        last_step = read_lines(folder / "metrics.jsonl")[-1]["step"]
        self.assertIn(f"{folder}/checkpoint-{last_step}", trainer.output)

        viveka, *advised = shlex.split(trainer.output.splitlines()[-1])
        self.assertEqual((viveka, advised), ("viveka", resume))
        status, output = self.train_here(*advised[1:])
        self.assertEqual(status, 0, output)
        self.assert_ended_like_the_calm_run("rough")
        self.assertEqual(list(folder.glob(".*.draft")), [])
        for log, lines in whole_lines.items():
            files = [log, *folder.glob(f"rolled_back/{log.name}")]
            kept = [line for file in files for line in file.read_text().splitlines()]
            self.assertLessEqual(set(lines), set(kept))

    def assert_a_second_trainer_is_refused(self, first, resume):
        status, output = self.train_here("--run-name", "second", *self.settings)
        self.assertEqual(status, 1)
        self.assertIn(f"is in use by the run in {first.resolve()}", output)
        self.assertFalse((self.runs / "second").exists())
        status, output = self.train_here(*resume[1:])
        self.assertEqual(status, 2)
        self.assertIn("still being trained", output)

    def test_two_processes_take_the_steps_that_one_takes_and_stop_together(self):
        # With no GPU, accelerate starts several processes only if it is given --multi_gpu.
        launch = [*LAUNCH, "--multi_gpu", "--num_processes", "2"]
        launch += ["--main_process_port", str(free_port())]
        launch += ["train.py", "--run-name", "two", *self.settings, "train.row_tokens=200"]
        with Process([*launch, "train.save_steps=1000"]) as trainers:
            trainers.read_until("step  7/")
            trainers.terminate()
            trainers.finish()
        self.assertIn("accelerate launch --num_processes 2 -m viveka train --res", trainers.output)
        with Process([*launch, "--resume"]) as trainers:
            self.assertEqual(trainers.finish(), 0, trainers.output)
        self.assertNotIn("step  7/", trainers.output)
        self.assertEqual(trainers.output.count("Done."), 1)
        self.assert_ended_like_the_calm_run("two")
