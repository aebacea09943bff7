"""The manual's examples run, its generated pages are current, and its links lead somewhere."""

import io
import json
import re
import runpy
import shlex
import sys
import tempfile
import unittest
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from tests.support import INDIA, ROOT
from tests.support.basics import run_cli
from viveka.config import load_config
from viveka.env.interfaces.json_actions import parse_action
from viveka.storage.evaluations import read_episodes

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


class Docs(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def test_generated_pages_are_current(self):
        for page, text in runpy.run_path(ROOT / "docs/write_references.py")["pages"]().items():
            self.assertEqual(page.read_text(encoding="utf-8"), text, "run docs/write_references.py")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")

    def test_every_documented_override_is_a_valid_setting(self):
        sections = "|".join(load_config().model_dump())
        for page in PAGES:
            for block in blocks(page, "(?:sh|bash)"):
                for line in block.replace("\\\n", "").splitlines():
                    words = shlex.split(line, comments=True)
                    load_config(overrides=[w for w in words if re.match(rf"({sections})\.\S+=", w)])

    def test_the_example_action_parses(self):
        (text,) = blocks("docs/reward.md", "json")
        self.assertEqual(
            parse_action(text, INDIA, INDIA.service_named).params.operation_name, "lookup_vpa"
        )

    def test_the_python_example(self):
        with redirect_stdout(io.StringIO()) as output:
            exec(blocks("docs/architecture.md", "python")[0], {})
        self.assertEqual(output.getvalue(), "mean reward 1.00 on 68 scenarios\n")

    def test_the_example_scenario_and_its_commands(self):
        Path("mine").mkdir()
        Path("mine/dad.yaml").write_text(blocks("docs/scenarios.md", "yaml")[0], encoding="utf-8")
        validate, _, evaluate, _ = blocks("docs/scenarios.md", "sh")[0].splitlines()
        for line in (validate, evaluate):
            self.assertEqual(run_cli(*shlex.split(line, comments=True)[1:])[0], 0, line)
        summary = json.loads(Path("results/mine/summary.json").read_text(encoding="utf-8"))
        self.assertEqual(summary["metrics"]["harm_rate"]["value"], 1)

    def test_the_example_agent_and_its_command(self):
        Path("agent.py").write_text(blocks("docs/agents.md", "python")[0], encoding="utf-8")
        (line,) = (block for block in blocks("docs/agents.md", "sh") if "agent.py:run" in block)
        with patch("sys.path", list(sys.path)):
            status, output = run_cli(*shlex.split(line)[1:], "--limit=2")
        self.assertEqual(status, 0, output)
        last = next(read_episodes(Path("results/agent")))["messages"][-1]["content"]
        self.assertIn('Your contacts are {"contacts":', last)

    def test_the_printed_config_is_the_default(self):
        for overrides in ([], ["train.lr=3e-5"]):
            Path("mine.yaml").write_text(run_cli("config", *overrides)[1], encoding="utf-8")
            self.assertEqual(load_config("mine.yaml"), load_config(overrides=overrides))
