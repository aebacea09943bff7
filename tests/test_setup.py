"""The shell scripts' decisions. CI covers the installation itself, by starting from nothing."""

import contextlib
import io
import os
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path
from unittest import mock

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT
from viveka.inference import fetch


class ScriptTest(unittest.TestCase):
    """Runs the scripts in a copy whose Python only records what it is asked to do."""

    def setUp(self):
        self.outside = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.copy = self.outside / "my viveka"
        shutil.copytree(ROOT / "requirements", self.copy / "requirements")
        for name in ("setup.sh", "serve.sh", "pyproject.toml"):
            shutil.copy(ROOT / name, self.copy)
        self.program("nvidia-smi", "exit 9")

    def program(self, path, script):
        path = self.outside / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def installed(self, fault="", venv=".venv"):
        self.program(self.copy / venv / "bin/python", f'echo "python $*"; {fault}')
        self.program(self.copy / venv / "bin/viveka", 'printf "%s|" "$PWD" "$@"')

    def bash(self, script, *arguments):
        return subprocess.run(
            ["bash", f"my viveka/{script}", *arguments],
            cwd=self.outside,
            env={"PATH": f"{self.outside}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )

    def test_serve_asks_for_set_up_and_then_passes_its_arguments_on(self):
        result = self.bash("serve.sh")
        self.assertEqual(result.returncode, 2)
        self.assertIn("setup.sh", result.stderr)
        self.installed()
        said = self.bash("serve.sh", "--config", "my run.yaml").stdout
        self.assertEqual(said, f"{self.outside.resolve()}|serve|--config|my run.yaml|")

    def test_the_pins_follow_the_hardware_and_are_installed_once(self):
        self.installed()
        self.assertIn("requirements/cpu.txt", self.bash("setup.sh").stdout)
        self.assertTrue((self.copy / ".venv/typecheck/viveka").samefile(self.copy))
        again = self.bash("setup.sh", "model.name=a/b").stdout
        self.assertNotIn("install", again)
        self.assertIn("viveka.inference.fetch model.name=a/b", again)
        self.program("nvidia-smi", "echo 'GPU 0: NVIDIA L4'")
        with_gpu = self.bash("setup.sh").stdout
        self.assertIn("requirements/gpu.txt", with_gpu)
        self.assertNotIn("+cpu", with_gpu)

    def test_the_single_gpu_mode_gets_an_environment_of_its_own(self):
        self.installed()
        self.installed(venv=".venv-single-gpu")
        (self.outside / "my run.yaml").write_bytes(b'train:\r\n  mode: "single_gpu"\r\n')
        (self.outside / "all.yaml").write_text((ROOT / "config.yaml").read_text())
        for arguments, is_single in (
            (["train.mode=single_gpu"], True),
            (["--config", "my run.yaml"], True),
            (["--config=my run.yaml"], True),
            (["train.mode=async", "--config", "my run.yaml"], False),
            (["--config", "all.yaml"], False),  # it names the mode in a comment
        ):
            with self.subTest(arguments):
                said = self.bash("setup.sh", *arguments).stdout
                self.assertIn("/bin/activate", said)
                self.assertEqual(".venv-single-gpu/bin/activate" in said, is_single)
        self.program("nvidia-smi", "echo 'GPU 0: Tesla T4'")
        with_gpu = self.bash("setup.sh", "train.mode=single_gpu").stdout
        self.assertIn("-r requirements/single-gpu.txt -e .\n", with_gpu)

    def test_a_failed_install_is_tried_again(self):
        self.installed(fault='case "$*" in *cpu.txt*) exit 1;; esac')
        self.assertEqual(self.bash("setup.sh").returncode, 1)
        self.installed()
        self.assertIn("requirements/cpu.txt", self.bash("setup.sh").stdout)


class FetchTest(unittest.TestCase):
    def test_a_failed_download_warns_and_a_wrong_key_fails(self):
        with (
            mock.patch.object(fetch, "snapshot_download", side_effect=OSError("no route")),
            contextlib.redirect_stderr(io.StringIO()) as said,
        ):
            self.assertEqual(fetch.main(["model.name=org/model"]), 0)
            self.assertEqual(fetch.main(["model.nme=org/model"]), 2)
        self.assertIn("could not download org/model: no route", said.getvalue())
        self.assertIn("did you mean model.name", said.getvalue())


class PackagingTest(unittest.TestCase):
    def test_every_package_is_listed(self):
        listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
        tops = [marker.parent for marker in ROOT.glob("*/__init__.py")]
        tops.remove(ROOT / "tests")
        folders = [ROOT, *(marker.parent for top in tops for marker in top.rglob("__init__.py"))]
        found = [".".join(["viveka", *folder.relative_to(ROOT).parts]) for folder in folders]
        self.assertCountEqual(listed["packages"], found)

    def test_everything_that_the_project_needs_is_pinned(self):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = project["optional-dependencies"]
        common = project["dependencies"] + extras["train"] + extras["dev"]
        everything = common + extras["server"] + extras["inspect"] + extras["agent"]
        single = project["dependencies"] + ["psutil", "wandb", "unsloth"]
        files = {"cpu.txt": everything, "gpu.txt": common, "single-gpu.txt": single}
        for file, needs in files.items():
            lines = (ROOT / "requirements" / file).read_text().splitlines()
            pins = dict(line.split()[0].split("==") for line in lines if line[0] != "#")
            for need in map(Requirement, needs):
                with self.subTest(file=file, need=need.name):
                    self.assertIn(pins[canonicalize_name(need.name)], need.specifier)
