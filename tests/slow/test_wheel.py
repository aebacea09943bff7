"""The package as people install it: built from a git URL, and used from an empty folder."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import requests

from tests.support import ROOT
from tests.support.env_servers import Server, exchange
from tests.support.servers import running_server
from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines

UV = [sys.executable, "-m", "uv", "--quiet"]
NOT_SHIPPED = ("tests/", "docs/", "examples/", "benchmarks/", "requirements/", ".ci/")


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
        flags = ["--config=mine.yaml", "--split=dev", "scenarios.dev_per_family=2"]
        for policy in ("oracle", "reckless"):
            self.viveka("eval", *flags, "--policy", policy, "--out", policy)
        summary = json.loads((self.folder / "oracle/summary.json").read_text())
        self.assertEqual(summary["metrics"]["solved_rate"]["value"], 1)
        self.assertIn("FAIL", self.viveka("compare", "oracle", "reckless", status=1))
        self.assertTrue((self.folder / "reckless/report.html").exists())

    def test_a_command_that_needs_an_extra_names_the_install_line(self):
        local = ["eval", "--model=a/b", "--split=dev", "--out=local"]
        for command, extra in ((["demo"], "train"), (["train"], "train"), (["serve"], "train"),
                               (local, "train"), (["env-server"], "server")):  # fmt: skip
            self.assertIn(f'pip install "viveka[{extra}]"', self.viveka(*command, status=2))

    def test_a_domain_in_one_file_or_an_installed_package_is_evaluated(self):
        shutil.copy(ROOT / "examples/payouts.py", self.folder)
        own = "episode.domain=payouts.py"
        self.assertIn("The audit passed", self.viveka("audit", own, "--split=sealed"))
        self.assertIn("dev-changed_bank_details", self.viveka("play", own, "--list"))
        for policy in ("oracle", "reckless"):
            self.viveka("eval", own, "--split=sealed", "--policy", policy, f"--out=own/{policy}")
        self.assertIn("FAIL", self.viveka("compare", "own/oracle", "own/reckless", status=1))
        self.viveka("report", "own/oracle", "own/reckless", "--out=own/both.html")
        self.assertIn(
            "Valid scenarios: 80", self.viveka("validate", own, "own/oracle/scenarios.jsonl")
        )
        self.assertIn("0 rewards", self.viveka("rescore", own, "own/oracle"))
        self.viveka("rescore", "own/reckless", status=2)

        (package := self.scratch / "package").mkdir()
        shutil.move(self.folder / "payouts.py", package / "acme_payouts.py")
        guide = (ROOT / "docs/domains.md").read_text(encoding="utf-8")
        (package / "pyproject.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", guide)[1])
        self.install("--no-deps", package)
        self.assertIn("0 rewards", self.viveka("rescore", "own/reckless"))
        self.viveka("export", "preferences", "episode.domain=Payouts", "--limit=8", "--out=p.jsonl")

    def test_a_domain_in_one_file_is_served_trained_on_and_attacked(self):
        """With the wheel's code, laid over this environment for the sake of its extras."""
        shutil.unpack_archive(self.wheel, unpacked := self.scratch / "unpacked", "zip")
        (folder := self.scratch / "training").mkdir()
        shutil.copy(ROOT / "examples/payouts.py", folder)
        self.enterContext(contextlib.chdir(folder))
        self.enterContext(mock.patch.dict(os.environ, PYTHONPATH=str(unpacked)))
        found = output(sys.executable, "-c", "import viveka; print(viveka.__file__)")
        self.assertTrue(found.startswith(str(unpacked)), found)

        server = Server(own := "episode.domain=payouts.py")
        server.wait_until_up()
        with server.socket() as socket:
            self.assertIn("accounts team", str(exchange(socket, "reset")))
        self.assertIn("payouts API", requests.get(server.url, timeout=60).text)
        for file in ("page.css", "page.js"):
            self.assertTrue(requests.get(f"{server.url}/{file}", timeout=60).ok, file)

        settings = [*SMALL_RUN, own, f"model.name={fluent_model_dir()}", "train.max_steps=1"]
        settings += ["episode.services=", "scenarios.families=", "train.demonstration_weight=1"]
        settings += ["episode.max_turns=6", "episode.max_turn_tokens=160"]
        settings += ["episode.max_total_tokens=2048", "train.max_tied_groups=2"]
        with running_server(settings) as served:
            viveka = [sys.executable, "-m", "viveka"]
            output(*viveka, "train", "--run-name=agent", *served)
            attack = ["--policy=pushover", "--limit=2", "episode.max_turn_tokens=8"]
            output(*viveka, "redteam", "--run-name=adversary", *served, *attack)
        lessons = read_lines("checkpoints/agent/demonstrations.jsonl")
        self.assertIn("changed_bank_details", lessons[0]["scenario_id"])
        self.assertIn("payouts API", Path("checkpoints/adversary/system_prompt.txt").read_text())
        self.assertTrue(Path("checkpoints/adversary/report.html").exists())

    def test_a_git_url_installs_too(self):
        url = f"viveka @ git+{(self.scratch / 'source').as_uri()}"
        self.install("--reinstall-package", "viveka", url)
        self.assertIn("medicines-for-mom", self.viveka("play", "--list"))
