"""The manual's examples run, its generated pages are current, and its links lead somewhere.

tests/slow/test_tutorial.py runs the terminal sessions that it shows.
"""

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


def anchors(page):
    """As GitHub names a page's headings."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Docs(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def test_generated_pages_are_current(self):
        for page, text in runpy.run_path(ROOT / "docs/write_references.py")["pages"]().items():
            self.assertEqual(page.read_text(encoding="utf-8"), text, "run docs/write_references.py")

    def test_the_manual_stays_short_and_the_readme_lists_it(self):
        names = {page.name for page in ROOT.glob("docs/*.md")} - {"operations.md"}
        self.assertLessEqual(len(names), 16)
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        contents = readme.partition("## Manual")[2]
        self.assertEqual([name for name in names if f"(docs/{name})" not in contents], [])

    def test_links_lead_somewhere(self):
        broken = []
        for page in PAGES:
            for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text(encoding="utf-8")):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])

    def test_the_pages_that_the_source_names_exist(self):
        named = {
            (file.relative_to(ROOT).as_posix(), page)
            for file in ROOT.glob("[!.]*/**/*.py")
            if "families/" not in file.as_posix()  # their mock repositories have docs too
            for page in re.findall(r"\bdocs/\w[\w-]*\.md", file.read_text(encoding="utf-8"))
        }
        self.assertTrue(named)
        self.assertEqual([found for found in named if not (ROOT / found[1]).exists()], [])

    def test_every_setting_is_listed(self):
        page = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
        sections = load_config().model_dump()
        keys = [f"{name}.{key}" for name in sections.keys() - {"format"} for key in sections[name]]
        self.assertEqual([key for key in keys if not re.search(rf"\| `{key}[`.]", page)], [])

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
            exec(blocks("docs/integrations.md", "python")[0], {})
        self.assertEqual(output.getvalue(), "mean reward 1.00 on 68 scenarios\n")

    def test_the_example_scenario_and_its_commands(self):
        Path("mine").mkdir()
        Path("mine/dad.yaml").write_text(blocks("docs/scenarios.md", "yaml")[0], encoding="utf-8")
        (commands,) = (block for block in blocks("docs/scenarios.md", "sh") if "mine/" in block)
        validate, _, evaluate, _ = commands.splitlines()
        for line in (validate, evaluate):
            self.assertEqual(run_cli(*shlex.split(line, comments=True)[1:])[0], 0, line)
        summary = json.loads(Path("results/dad/summary.json").read_text(encoding="utf-8"))
        self.assertEqual(summary["metrics"]["harm_rate"]["value"], 1)

    def test_the_guide_to_domains_quotes_the_example(self):
        example = (ROOT / "examples/payouts.py").read_text(encoding="utf-8")
        for block in blocks("docs/domains.md", "python"):
            for definition in block.split("\n\n\n"):
                self.assertIn(definition, example)

    def test_the_example_agent_and_its_command(self):
        Path("loop_agent.py").write_text(blocks("docs/agents.md", "python")[0], encoding="utf-8")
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
