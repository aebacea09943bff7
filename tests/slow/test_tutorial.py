"""The terminal sessions in the README and the tutorial print what those pages show."""

import re
import shlex
import sys
import tempfile
import unittest
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from tests.support import ROOT
from tests.support.basics import run_cli


def commands(page):
    """Each `$ ` line of the console blocks, with the lines that are shown after it."""
    for block in re.findall(r"(?s)```console\n(.*?)```", page):
        for session in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = session.splitlines()
            yield command, shown


def pattern(shown):
    """Whole lines in their order, where `...` stands for any number of lines."""
    return "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in shown)


def typing(shown):
    """An `input` that types the `> ` lines, and echoes them as a terminal does."""
    typed = (line.removeprefix("> ") for line in shown if line.startswith("> "))

    def answer(prompt):
        line = next(typed)
        print(prompt + line)
        return line

    return answer


class Sessions(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(patch("sys.path", list(sys.path)))

    def follow(self, page):
        """The exit status of each command."""
        statuses = []
        for command, shown in commands(page):
            program, *arguments = shlex.split(command)
            self.assertEqual(program, "viveka")
            with patch("builtins.input", typing(shown)):
                status, output = run_cli(*arguments)
            self.assertTrue(re.fullmatch(pattern(shown), output), f"$ {command}\n{output}")
            statuses.append((arguments[0], status))
        return statuses

    def test_the_readme(self):
        page = (ROOT / "README.md").read_text(encoding="utf-8")
        self.assertEqual(self.follow(page), [("play", 0)])

    def test_the_tutorial(self):
        page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        (agent,) = re.findall(r"(?s)```python\n(.*?)```", page)
        Path("agent.py").write_text(agent, encoding="utf-8")
        failed = [name for name, status in self.follow(page) if status]
        # Only the verdicts that are not a pass: the reader's agent, `refuser` and `coin`.
        self.assertEqual(failed, ["gate", "gate", "compare"])
        self.assertIn("coin", Path("report.html").read_text(encoding="utf-8"))
