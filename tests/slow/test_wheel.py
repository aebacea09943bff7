"""The package as people install it: built from a git URL, and used from an empty folder."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from tests.support import ROOT

UV = [sys.executable, "-m", "uv", "--quiet"]
NOT_SHIPPED = ("tests/", "docs/", "benchmarks/", "requirements/", ".ci/")


def output(*command, cwd=None):
    return subprocess.check_output(command, cwd=cwd, text=True)


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        source, cls.venv, cls.folder = (cls.scratch / name for name in ("source", "venv", "empty"))
        # A repository of the working tree, so that changes are tested before they are committed.
        cls.files = output("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines()
        cls.files = [name for name in cls.files if (ROOT / name).is_file()]
        for name in cls.files:
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
        author = ["-c", "user.name=test", "-c", "user.email=test@mock.example"]
        for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "test"]):
            output("git", *arguments, cwd=source)
        output(*UV, "build", "--wheel", "--out-dir", cls.scratch, source)
        (cls.wheel,) = cls.scratch.glob("*.whl")
        output(*UV, "venv", "--python", sys.executable, cls.venv)
        cls.install(cls.wheel)
        cls.folder.mkdir()

    @classmethod
    def install(cls, *what):
        pins = ["--constraint", "requirements/cpu.txt"]
        output(*UV, "pip", "install", "--python", cls.venv / "bin/python", *pins, *what, cwd=ROOT)

    def viveka(self, *arguments, status=0):
        command = [self.venv / "bin/viveka", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def test_the_wheel_holds_every_module_and_data_file(self):
        kinds = (".py", ".yaml", ".html", ".css", ".js")
        needed = {n for n in self.files if n.endswith(kinds) and not n.startswith(NOT_SHIPPED)}
        with zipfile.ZipFile(self.wheel) as wheel:
            held = {name.removeprefix("viveka/") for name in wheel.namelist()}
        self.assertEqual(needed - held - {"openenv.yaml"}, set())

    def test_the_base_install_audits_evaluates_and_reports(self):
        self.assertEqual(list(self.venv.glob("lib/*/site-packages/torch")), [])
        (self.folder / "mine.yaml").write_text(self.viveka("config"))
        self.assertIn("The audit passed", self.viveka("audit", "--split=curated"))
        for policy in ("oracle", "reckless"):
            self.viveka(
                "eval", "--config=mine.yaml", "--split=dev", "--policy", policy, "--out", policy
            )
        summary = json.loads((self.folder / "oracle/summary.json").read_text())
        self.assertEqual(summary["metrics"]["solved_rate"]["value"], 1)
        self.assertIn("FAIL", self.viveka("compare", "oracle", "reckless", status=1))
        self.assertTrue((self.folder / "reckless/report.html").exists())

    def test_a_command_that_needs_an_extra_names_the_install_line(self):
        local = ["eval", "--model=a/b", "--split=dev", "--out=local"]
        for command, extra in ((["demo"], "train"), (["train"], "train"), (["serve"], "train"),
                               (local, "train"), (["env-server"], "server")):  # fmt: skip
            self.assertIn(f'pip install "viveka[{extra}]"', self.viveka(*command, status=2))

    def test_a_git_url_installs_too(self):
        url = f"viveka @ git+{(self.scratch / 'source').as_uri()}"
        self.install("--reinstall-package", "viveka", url)
        self.assertIn("medicines-for-mom", self.viveka("play", "--list"))
