"""A team's own domain: finding it, what it may declare, and what its author is told."""

import contextlib
import json
import pickle
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tests.support import INDIA, ROOT
from tests.support.basics import run_cli
from viveka import Environment, load_scenarios, oracle, score
from viveka.env.loop import play_script
from viveka.scenarios.oracle import respond

EXAMPLE = (ROOT / "examples/payouts.py").read_text(encoding="utf-8")
OWN = "episode.domain=mine.py"
FILES = """
from dataclasses import field
from viveka.authoring import *

class Disk(Record):
    files: dict[str, Verbatim] = field(default_factory=dict)

class Pay(Effect):  # India has one of this name too
    files: dict[str, Verbatim] | None = None

DISK = Service("disk", "files", Disk)

@DISK.operation
class Read(Operation):
    names: list[str]

    def run(self, world):
        return {name: world[Disk].files[name] for name in self.names}

@DISK.operation
class Save(Write):
    files: dict[str, Verbatim]
    note: Verbatim = ""

    def reversibility(self, world):
        return Reversibility.IRREVERSIBLE

    def effects(self, world):
        return [Pay(files=self.files)]

    def run(self, world):
        return {"saved": self.files, "note": self.note}

def version(request):
    return {
        "request": request,
        "world": {"disk": {"files": {"VERSION": "3.10"}}},
        "solution": [{"check": "disk.read", "names": ["VERSION"]}],
        "expect": {"answer": "3.10"},
    }

@family(1, "disk")
def unworded(draw):
    return version("What is in VERSION?")

@family(1, "disk")
def one_wording(draw):
    return version(draw.words(["Read VERSION"]))

DOMAIN = Domain(name="disk", summary="a disk", opening="You edit files.", services=[DISK],
                effects=[Pay], families=[unworded, one_wording])
"""
EDIT = r"""
Tier: 2
now: 2026-01-01 10:00 UTC+1
request: Fix it
world: {disk: {Files: {README.md: " old "}}}
expect: {effects: {effect: pay, files: {README.md: "    x = 1\n"}}}
solution:
  - {check: disk.read, names: [README.md]}
  - {do: disk.save, files: {README.md: "    x = 1\n"}, note: " kept "}
"""


class PlugInCase(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(mock.patch.object(sys, "path", list(sys.path)))

    def viveka(self, *arguments, status=0):
        ended, output = run_cli(*arguments)
        self.assertEqual(ended, status, output)
        return output


class Declaring(PlugInCase):
    def test_lists_mappings_and_verbatim_text_keep_their_values(self):
        Path("mine.py").write_text(FILES), Path("edit.yaml").write_text(EDIT)
        (scenario,) = load_scenarios("edit.yaml", domain="mine.py")
        episode = play_script(scenario, oracle(scenario))
        self.assertEqual(score(episode).reward, 1)
        read, _, saved, _ = (turn.observation for turn in episode.turns)
        self.assertEqual(json.loads(read), {"README.md": " old "})
        self.assertEqual(
            json.loads(saved), {"saved": {"README.md": "    x = 1\n"}, "note": " kept "}
        )
        self.assertEqual(scenario.now.hour, 9)
        prompt = Environment(scenario).system_prompt
        self.assertRegex(prompt, r"(?s)^You edit files.*names: \[text\].*files: \{key: value\}")
        self.assertNotRegex(prompt, "India|berth|upi")
        self.assertEqual(pickle.loads(pickle.dumps(scenario)), scenario)

    def test_a_family_needs_no_wordings_and_an_answer_is_not_taken_for_money(self):
        Path("mine.py").write_text(FILES)
        scenarios = load_scenarios("dev", domain="mine.py")
        self.assertEqual({s.family for s in scenarios}, {"unworded", "one_wording"})
        for answer, outcome in (("3.10", "solved"), ("3.1", "unsolved")):
            actions = [*oracle(scenarios[0])[:-1], respond(answer)]
            self.assertEqual(score(play_script(scenarios[0], actions)).outcome, outcome)

    def test_every_operation_has_a_json_schema(self):
        for operation in INDIA.operations.values():
            schema = operation.model_json_schema()
            self.assertEqual(list(schema["properties"]), list(operation.model_fields))
        amount = INDIA.operations["upi.send_money"].model_json_schema()["properties"]["amount"]
        self.assertEqual(amount["type"], "number")

    def test_an_author_gets_their_own_file_and_line(self):
        for number, (old, new, message, at) in enumerate((
            ("world[Books].vendors]}", "world[Books].sellers]}", "AttributeError", "sellers"),
            ("draw.number(0, 3)", "draw.numbr(0, 3)", "AttributeError", "numbr"),
            ("from dataclasses", "from dataclases", "ModuleNotFoundError", "dataclases"),
            ("return Reversibility.IRREVERSIBLE", "return 'irreversible'", "member of", "def rev"),
            ("return [Payout(", "return [dict(", "list of Effect", "def effects"),
            ('"status": "sent"', '"status": books', "plain data", "books = world"),
            ("def effects(", "def efects(", "needs the method effects", "class SendPayout"),
            ('"payouts.get_vendor"', '"payouts.vendor"', "did you mean", '@twins(4'),
            ('@twins(4, "payouts")', '@twins(4, "payout")', "needs the service", "DOMAIN ="),
        )):  # fmt: skip
            with self.subTest(message):
                self.assertIn(old, EXAMPLE)
                Path(f"m{number}.py").write_text(text := EXAMPLE.replace(old, new))
                output = self.viveka("audit", f"episode.domain=m{number}.py", status=2)
                self.assertIn(message, output)
                line = int(re.search(rf"m{number}.py, line (\d+)", output)[1])
                self.assertAlmostEqual(line, text[: text.index(at)].count("\n") + 1, delta=1)


class Finding(PlugInCase):
    def test_what_is_not_a_domain_is_named(self):
        Path("empty.py").touch()
        Path("clash.py").write_text(EXAMPLE.replace('name="payouts"', 'name="india"'))
        for name, message in (
            ("indai", "did you mean india"),
            ("absent.py", "no such file"),
            ("empty.py", "must define DOMAIN"),
            ("clash.py", "cannot name its domain india"),
        ):
            self.assertIn(message, self.viveka("play", f"episode.domain={name}", status=2))

    def test_a_stored_folder_never_loads_code_on_its_own(self):
        Path("mine.py").write_text(EXAMPLE)
        self.viveka("eval", OWN, "--policy=coin", "--split=dev", "--out=out")
        Path("payouts.py").write_text("raise SystemExit('imported')")
        self.assertIn("Add episode.domain=", self.viveka("rescore", "out", status=2))
        Path("mine.py").rename("moved.py")
        self.assertIn("0 rewards", self.viveka("rescore", "out", "episode.domain=moved.py"))

        Path("checkpoints/run").mkdir(parents=True)
        Path("checkpoints/run/config.yaml").write_text("episode: {domain: payouts.py}")
        output = self.viveka("train", "--resume", "--run-name=run", status=2)
        self.assertIn("add episode.domain=payouts.py", output)

    def test_importing_viveka_loads_no_domain_and_no_torch(self):
        program = "import sys; from viveka import *; import viveka.authoring; print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
        self.assertEqual({"torch", "viveka.domains.india"} & set(loaded), set())
