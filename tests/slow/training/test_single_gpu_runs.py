"""The Kaggle notebook's commands, in the environment that setup.sh makes for them."""

import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import unittest
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file

from tests.support import ROOT
from tests.support.overlays import overlay
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines
from viveka.storage.evaluations import read_episodes

PROGRAMS = ROOT / ".venv-single-gpu/bin"
TINY = [
    *SMALL_RUN,
    *("model.dtype=float32", "train.max_steps=3", "train.gradient_checkpointing=true"),
    *("warm_start.steps=2", "warm_start.episodes_per_step=2", "train.max_inflight_episodes=8"),
    *("curriculum.teacher_turns=1", "curriculum.groups=4"),
    *("watch.every_steps=3", "watch.scenarios=4", "eval.max_turn_tokens=64"),
    "eval.temperature=1",  # three steps need not change the likeliest token
]


def shell(command):
    return subprocess.run(
        command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def code_cells():
    cells = json.loads((ROOT / "notebooks/kaggle.ipynb").read_text())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


class Notebook(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.out = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        # This environment is installed with no bytecode, and compiling it takes 12 s each time.
        cls.enterClassContext(mock.patch.dict(os.environ, PYTHONDONTWRITEBYTECODE=""))
        first, *cls.cells = code_cells()
        cls.names = {}
        exec(re.sub(r"CODE = .*", f"CODE = {str(ROOT)!r}", first), cls.names)
        cls.names |= {"OUT": cls.out, "MODEL": fluent_model_dir(), "SPLIT": "--split dev --limit 4"}
        cls.names["SETTINGS"] += f" {shlex.join(TINY)}"
        with redirect_stdout(said := io.StringIO()):
            try:
                exec("\n".join(cls.cells), cls.names)
            except RuntimeError as error:
                raise AssertionError(said.getvalue()) from error
        cls.said = said.getvalue()

    def test_it_finds_the_dataset_at_any_depth_and_stops_at_a_command_that_fails(self):
        dataset = self.out / "input/datasets/someone/viveka"
        dataset.mkdir(parents=True)
        (dataset / "serve.sh").touch()
        (dataset / "setup.sh").write_text("exit 3")
        names = self.names | {"DATASETS": self.out / "input", "CODE": self.out / "code"}
        with self.assertRaisesRegex(RuntimeError, "status 3 from: bash"):
            exec(self.cells[0], names)

    def test_it_trains_on_fresh_episodes_and_says_what_it_runs_on(self):
        self.assertIn("on plain transformers and PEFT. Unsloth is not used: there is no", self.said)
        self.assertIn("warm start 2/2", self.said)
        steps = read_lines(self.out / "t4/metrics.jsonl")
        self.assertEqual([step["step"] for step in steps], [1, 2, 3])
        for step in steps:
            self.assertEqual((step["staleness_max"], step["groups/trained"]), (0, 2))
            self.assertGreater(step["grad_norm"], 0)
            self.assertLess(step["logprob_gap_max"], 1e-3)
        self.assertGreater(steps[0]["episodes/helped"], 0)
        self.assertEqual(steps[-1]["episodes/helped"], 0)

    def test_the_saved_adapter_plays_in_eval_as_it_did_in_the_trainer(self):
        during, after, base = (
            {episode["scenario_id"]: episode["messages"] for episode in read_episodes(self.out / f)}
            for f in ("t4/dev/step-3", "trained", "base")
        )
        self.assertEqual(during, after)
        self.assertNotEqual(after, base)
        settings = json.loads((self.out / "t4/adapter/adapter_config.json").read_text())
        self.assertEqual(settings["base_model_name_or_path"], str(fluent_model_dir()))

    def test_it_gates_and_draws_the_run(self):
        self.assertRegex(self.said, "PASS|FAIL|INCONCLUSIVE")
        self.assertIn("t4", (self.out / "report.html").read_text())

    def test_sigterm_and_resume_end_where_the_unbroken_run_did(self):
        (cell,) = (cell for cell in self.cells if " train " in cell)
        train = eval(cell, self.names | {"run": str}).replace("--run-name t4", "--run-name broken")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(shlex.split(train), **pipes) as process:
            said = next((line for line in process.stdout if line.startswith("step 1/")), "")
            process.send_signal(signal.SIGTERM)
            said += process.stdout.read()
        self.assertEqual(process.returncode, 128 + signal.SIGTERM, said)
        self.assertNotIn("Traceback", said)
        resumed = shell(f"PATH={shlex.quote(str(PROGRAMS))} {said.splitlines()[-1]}")
        self.assertEqual(resumed.returncode, 0, resumed.stdout)
        runs = self.out / "t4", self.out / "broken"
        weights = (load_file(run / "adapter/adapter_model.safetensors") for run in runs)
        torch.testing.assert_close(*weights)
        for log in ("rollouts.jsonl", "dev.jsonl"):
            self.assertEqual(*(read_lines(run / log) for run in runs))

    def test_the_step_under_the_trl_that_unsloth_pins(self):
        step = "tests.slow.training.test_single_gpu_step"
        script = f"import trl, unittest; print(trl.__version__); unittest.main({step!r})"
        done = shell(shlex.join(["env", f"PYTHONPATH={ROOT}", f"{PROGRAMS}/python", "-c", script]))
        self.assertEqual(done.returncode, 0, done.stdout)
        pinned = re.search(r"^trl==(.*)", (ROOT / "requirements/single-gpu.in").read_text(), re.M)
        self.assertIn(pinned[1], done.stdout.splitlines())


@unittest.skipUnless(sys.platform == "linux", "Unsloth's kernels need Triton, which needs Linux")
class UnderUnsloth(unittest.TestCase):
    def test_a_shared_row(self):
        scratch = self.enterContext(tempfile.TemporaryDirectory())
        switches = "UNSLOTH_ALLOW_CPU UNSLOTH_DISABLE_STATISTICS TRITON_INTERPRET HF_HUB_OFFLINE"
        settings = [f"{name}=1" for name in (*switches.split(), "TORCHDYNAMO_DISABLE")]
        settings += ["PYTHONDONTWRITEBYTECODE=", "CUDA_VISIBLE_DEVICES="]
        settings += [
            f"UNSLOTH_COMPILE_LOCATION={scratch}",
            f"PYTHONPATH={overlay('unsloth')}:{ROOT}",
        ]
        tests = [f"{PROGRAMS}/python", "-m", "unittest", "tests.slow.training.under_unsloth"]
        done = shell(shlex.join(["env", *settings, *tests]))
        self.assertEqual(done.returncode, 0, done.stdout)
