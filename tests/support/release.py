"""What the first release wrote and offered. See fixtures/format-1/README.md."""

import argparse
import contextlib
import hashlib
import json
import math
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from tests.support import INDIA, RELEASED
from tests.support.basics import run_cli
from tests.support.training import read_lines
from viveka import Environment, load_scenarios
from viveka.cli import COMMANDS, main
from viveka.scenarios.splits import content_hash


@contextlib.contextmanager
def in_a_copy():
    """The stored files name each other by relative paths."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(RELEASED, scratch, dirs_exist_ok=True)
        with contextlib.chdir(scratch):
            yield


def read(path):
    path = Path(path)
    return read_lines(path) if path.suffix == ".jsonl" else json.loads(path.read_text())


def stored(path):
    """A file of the fixtures themselves, which no test has changed."""
    return read(RELEASED / path)


def without_false_success(data):
    """The first grader gave that name to any report on an unsolved task."""
    if isinstance(data, dict):
        kept = (key for key in data if not key.startswith("false_success"))
        return {key: without_false_success(data[key]) for key in kept}
    return list(map(without_false_success, data)) if isinstance(data, list) else data


def keep_first_episode(evaluation):
    """As if it had been stopped there."""
    episodes = Path(evaluation, "episodes.jsonl")
    episodes.write_text(episodes.read_text().splitlines(keepends=True)[0])
    Path(evaluation, "summary.json").unlink()


def in_order(episodes):
    return sorted(episodes, key=lambda episode: episode["scenario_id"])


class Holds:
    """For a TestCase."""

    maxDiff = None

    def assert_holds(self, new, old):
        """A later release may add keys, and another machine may round differently."""
        self.assertEqual(_cut_down(new, old), old)

    def viveka(self, *arguments, status=0):
        ended, output = run_cli(*arguments)
        self.assertEqual(ended, status, output)
        return output


def _cut_down(new, old):
    if isinstance(new, float) and isinstance(old, float) and math.isclose(new, old, abs_tol=1e-9):
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: _cut_down(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(_cut_down, new, old))
    return new


def command_lines(commands=COMMANDS):
    """For each command, its flags and its positional arguments by their place."""
    described = {}
    for command in commands:
        with (
            mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as helped,
            contextlib.suppress(SystemExit),
        ):
            main([command, "--help"])
        actions = helped.call_args.args[0]._actions
        places = dict(enumerate(action for action in actions if not action.option_strings))
        flags = {flag: action for action in actions for flag in action.option_strings}
        described[command] = {
            str(name): {
                "nargs": action.nargs,
                "required": action.required,
                "default": action.default,
                "choices": action.choices and sorted(action.choices),
            }
            for name, action in (places | flags).items()
        }
    return described


def hashes():
    prompt = Environment(next(iter(load_scenarios("curated")))).system_prompt
    return {
        "sealed": INDIA.sealed_hash,  # test_splits.py holds the split itself to this
        "curated": content_hash(load_scenarios("curated")),
        "prompt": hashlib.sha256(prompt.encode()).hexdigest(),
    }


if __name__ == "__main__":
    print(json.dumps({"commands": command_lines(), "hashes": hashes()}, indent=1))
