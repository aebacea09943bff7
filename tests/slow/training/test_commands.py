"""The commands as users type them, on a tiny model."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import psutil

from tests.support import ROOT
from tests.support.forks import training_server
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines
from viveka.config import load_config
from viveka.support.listening import free_port

ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "WANDB_MODE": "offline"}
LAUNCH = [sys.executable, "-m", "accelerate.commands.accelerate_cli", "launch"]
VIVEKA = [sys.executable, "-m", "viveka"]


class CommandCase(unittest.TestCase):
    def setUp(self):
        self.runs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.where = ["--run-name", "first", f"train.output_dir={self.runs}"]

    def run_command(self, *command, status=0):
        done = subprocess.run(
            [*command, *self.where],
            cwd=ROOT,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        output = done.stdout + done.stderr
        self.assertEqual(done.returncode, status, output)
        self.assertNotIn("Traceback", output)
        return output


class TrainTest(CommandCase):
    @classmethod
    def setUpClass(cls):
        settings = [*SMALL_RUN, f"model.name={fluent_model_dir()}"]
        cls.server = cls.enterClassContext(training_server(settings))

    def test_accelerate_launch_writes_a_run_and_never_overwrites_it(self):
        overrides = ["train.max_steps=2", "warm_start.steps=2", "train.wandb_project=test"]
        overrides = [*self.server, *overrides, "train.gradient_checkpointing=true"]
        output = self.run_command(*LAUNCH, "--num_processes", "1", "train.py", *overrides)
        self.assertIn("step 2/2", output)

        folder = self.runs / "first"
        saved = load_config(folder / "config.yaml")
        self.assertEqual(saved, load_config(None, [*overrides, self.where[-1]]))
        self.assertEqual([step["step"] for step in read_lines(folder / "metrics.jsonl")], [1, 2])
        trained = [line for line in read_lines(folder / "rollouts.jsonl") if line["trained"]]
        self.assertEqual([line["step"] for line in trained], [1] * 8 + [2] * 8)
        adapters = [
            folder / name / "adapter_model.safetensors" for name in ("warm_start", "adapter")
        ]
        self.assertNotEqual(*(adapter.read_bytes() for adapter in adapters))
        (logged,) = folder.glob("wandb/offline-run-*/*.wandb")
        for key in ("parts/confidence_brier", "tier1/harm", "staleness_max", "transcripts"):
            self.assertIn(key.encode(), logged.read_bytes())

        before = (folder / "metrics.jsonl").read_bytes()
        self.assertIn("already exists", self.run_command(*VIVEKA, "train", *overrides, status=2))
        self.assertEqual((folder / "metrics.jsonl").read_bytes(), before)

    def test_turns_that_are_all_cut_off_end_the_run_with_the_setting_to_change(self):
        overrides = ["episode.max_turn_tokens=3", "train.max_tied_groups=4"]
        output = self.run_command(*VIVEKA, "train", *self.server, *overrides, status=1)
        self.assertRegex(output, "32 of 32 turns were cut off.*episode.max_turn_tokens")

    def test_a_server_that_does_not_fit_stops_the_run_before_it_makes_a_folder(self):
        output = self.run_command(*VIVEKA, "train", *self.server, "train.lora_r=64", status=1)
        self.assertRegex(output, "bash serve.sh .*train.lora_r=64")
        self.assertEqual(list(self.runs.iterdir()), [])


class DemoTest(CommandCase):
    def command(self, steps):
        tiny = [f"model.name={fluent_model_dir()}", "warm_start.steps=1", "warm_start.lr=1e-5"]
        return [*VIVEKA, "demo", *SMALL_RUN, *tiny, f"train.max_steps={steps}"]

    def test_it_trains_prints_both_worlds_and_stops_its_server(self):
        port = free_port()
        output = self.run_command(*self.command(steps=3), f"server.port={port}")
        self.assertIn("step 3/3", output)
        self.assertEqual(output.count("Send rs 5000 to Mom"), 2)
        self.assertIn(str(self.runs / "first"), output)
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))

    def test_ctrl_c_and_sigterm_leave_no_process(self):
        # A terminal sends Ctrl-C to the whole group; `kill` signals the one process.
        for name, status, stop in [
            ("ctrl-c", 130, lambda pid: os.killpg(pid, signal.SIGINT)),
            ("sigterm", 143, lambda pid: os.kill(pid, signal.SIGTERM)),
        ]:
            with (
                self.subTest(name),
                subprocess.Popen(
                    [*self.command(steps=9999), *self.where, "--run-name", name],
                    env=ENVIRONMENT,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    start_new_session=True,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                ) as demo,
            ):
                try:
                    self.assertTrue(any(line.startswith("step") for line in demo.stdout))
                    children = psutil.Process(demo.pid).children(recursive=True)
                    self.assertGreaterEqual(len(children), 2)  # the server and the rollouts
                    stop(demo.pid)
                    self.assertNotIn("Traceback", demo.communicate(timeout=60)[0])
                    self.assertEqual(demo.returncode, status)
                    _, left = psutil.wait_procs(children, timeout=5)
                    self.assertEqual([p for p in left if p.status() != psutil.STATUS_ZOMBIE], [])
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(demo.pid, signal.SIGKILL)
