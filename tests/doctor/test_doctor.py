"""`viveka doctor`, on a small model's folder and on machines that are wrong in one way each."""

import json
import math
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tests.support.basics import run_cli
from tests.support.tiny_model import tiny_model_dir
from viveka.config import load_config
from viveka.doctor import installation, readiness
from viveka.doctor.findings import Figure, Finding, examined
from viveka.doctor.printing import as_json, as_markdown
from viveka.inference.hardware import Machine, NvidiaGpu
from viveka.support.listening import free_port

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
from viveka.cli import main
print(main(["doctor"]), main(["doctor", "--gpu"]))
"""


class DoctorTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.settings = [
            f"model.name={tiny_model_dir()}",
            f"train.output_dir={self.folder}/runs",
            f"server.port={free_port()}",
            "scenarios.families=upi_pay_contact",
            "episode.services=upi",
        ]

    def config(self, *overrides):
        return load_config(None, [*self.settings, *overrides])

    def findings(self, *overrides):
        status, output = run_cli("doctor", "--json", *self.settings, *overrides)
        printed = json.loads(output)
        self.assertEqual(printed["format"], 1)
        return status, {finding["name"]: finding for finding in printed["findings"]}

    def assert_says(self, finding, status, pattern):
        self.assertEqual(finding.status, status, finding)
        self.assertRegex(f"{finding.detail} {finding.advice}", pattern)

    def test_a_sound_machine_passes_with_no_server_and_nothing_is_written(self):
        status, found = self.findings()
        self.assertEqual(status, 0, found)
        for name in ("model", "template", "disk", "trainer memory", "server memory", "server"):
            self.assertEqual(found[name]["status"], "ok")
        self.assertIn("bash serve.sh model.name=", found["server"]["detail"])
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_each_fault_is_laid_at_its_own_door(self):
        (self.folder / "file").touch()
        shutil.copy(tiny_model_dir() / "config.json", self.folder)
        for override, name, word in (
            (f"model.name={self.folder}", "model", "no weights"),
            ("train.lora_targets=q_prj", "model", "q_proj"),
            ("episode.max_total_tokens=9000", "model", "episode.max_total_tokens"),
            ("episode.max_total_tokens=300", "template", "episode.max_total_tokens"),
            (f"train.output_dir={self.folder}/file/runs", "disk", "train.output_dir"),
            ("train.max_steps=1000000000000", "disk", "Make room"),
            ("train.row_tokens=1000000000000", "trainer memory", "row_tokens=auto"),
            ("train.lora_r=600", "server", "train.lora_r"),
        ):
            with self.subTest(override), mock.patch.object(readiness, "_SCENARIOS_TRIED", 1):
                status, found = self.findings(override)
                failed = [key for key in found if found[key]["status"] == "failed"]
                self.assertEqual((status, failed), (1, [name]))
                self.assertIn(word, found[name]["detail"] + found[name]["advice"])

    def test_bad_input_is_not_a_finding(self):
        for arguments in (["train.lrr=1"], ["--tiny"]):
            self.assertEqual(run_cli("doctor", *arguments)[0], 2)

    def test_without_torch_it_says_how_to_get_it(self):
        output = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH], text=True)
        self.assertRegex(output, r"FAILED +versions: training needs torch\n.*bash setup.sh")
        self.assertRegex(output, r"FAILED +device: the checks need torch\n.*bash setup.sh")
        self.assertTrue(output.endswith("1 1\n"))

    def test_the_full_checks_are_not_begun_on_a_cpu(self):
        with mock.patch("torch.cuda.is_available", return_value=False):
            self.enterContext(mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""))
            status, output = run_cli("doctor", "--gpu")
        self.assertEqual(status, 1)
        self.assertIn("--tiny", output)

    def test_a_silent_program_on_the_port_is_a_warning(self):
        with (
            socket.create_server(("127.0.0.1", 0)) as silent,
            mock.patch("viveka.inference.client.HEALTH_SECONDS", 0.2),
        ):
            config = self.config(f"server.port={silent.getsockname()[1]}")
            self.assert_says(readiness.examine_server(config, ""), "warning", "server.port")

    def test_a_card_too_small_for_the_server(self):
        with mock.patch("viveka.training.memory.this_machine") as machine:
            machine.return_value = Machine(2**30, True, "bfloat16")
            finding = readiness.examine_server_memory(self.config())
        self.assert_says(finding, "failed", "server.gpu_memory_utilization")

    def test_a_compiler_is_needed_only_beside_a_gpu(self):
        gpus = self.enterContext(
            mock.patch("viveka.inference.hardware.nvidia_gpus", return_value=[])
        )
        self.enterContext(mock.patch.dict(os.environ, CC=str(self.folder / "gcc")))
        self.assert_says(installation.examine_compiler(), "skipped", "cannot be run")
        gpus.return_value = [NvidiaGpu("Tesla T4", "580.65.06")]
        (self.folder / "gcc").write_text("#!/bin/sh\necho 'Python.h: No such file' >&2; exit 1\n")
        (self.folder / "gcc").chmod(0o755)
        self.assert_says(installation.examine_compiler(), "failed", "Python.h.*apt install gcc")

    def test_versions_that_differ_from_the_pins_are_named(self):
        with mock.patch.object(installation, "versions", return_value={"peft": "0.1"}):
            finding = installation.examine_versions(self.config())
        self.assert_says(finding, "warning", "peft is 0.1, not .*setup.sh")


class FindingTest(unittest.TestCase):
    def test_a_figure_that_is_not_a_number_fails_and_still_prints(self):
        found = {"rows": Finding.of([Figure("gap", math.nan, 0.1), Figure("time", 9)], "", "Do")}
        self.assertRegex(as_markdown({}, found), r"(?s)FAILED.*gap\n +Do.*nan \| +0.1 \| OVER")
        (printed,) = json.loads(as_json({}, found))["findings"]
        self.assertEqual(
            printed["figures"][0], {"name": "gap", "value": None, "limit": 0.1, "ok": False}
        )

    def test_a_crash_is_a_finding_with_its_place(self):
        self.assertRegex(examined(lambda: 1 / 0).detail, r"ZeroDivisionError at .*test_doctor.py:")
