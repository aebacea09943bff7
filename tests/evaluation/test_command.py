"""`viveka eval` and `viveka rescore`, from the command line to the folder."""

import asyncio
import json
import shutil
import sys
import tempfile
import unittest
from collections import Counter
from datetime import datetime
from pathlib import Path
from unittest import mock

from tests.support.basics import run_cli, sample_of_families
from tests.support.chat_server import GIVE_UP, MODEL, ChatServer, Expert, completion, failure
from viveka.config import default_config, load_config
from viveka.env.environment import system_prompt
from viveka.evaluation import resumable
from viveka.evaluation.runner import evaluate_episode
from viveka.evaluation.selection import sample, select_scenarios
from viveka.policies.base import PolicyError
from viveka.policies.function import FunctionPolicy
from viveka.policies.scripted import BaselinePolicy
from viveka.scenarios.baselines import BASELINES
from viveka.scenarios.splits import TrainingStream, content_hash
from viveka.storage.evaluations import read_episodes, read_summary
from viveka.storage.files import locked, mend_last_line
from viveka.storage.json_files import read_json_lines
from viveka.support.errors import InputError

SCENARIOS = [s for s in sample_of_families(2, "upi") if s.pair][:4]
EXPERT = Expert(SCENARIOS)
TODAY = datetime(2030, 1, 2)


def played(policy, scenario=SCENARIOS[0], **changes):
    return asyncio.run(
        evaluate_episode(policy, scenario, 0, default_config().model_copy(update=changes))
    )


class FolderCase(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.root / "out"
        # run.json holds the date, which must not change between two folders that are compared.
        self.enterContext(mock.patch.object(resumable, "datetime")).now.return_value = TODAY
        self.split = self.write_split("mine.json", [s.to_data() for s in SCENARIOS])

    def write_split(self, name, data):
        (self.root / name).write_text(json.dumps(data))
        return self.root / name

    def evaluate(self, *arguments, status=0):
        actual, output = run_cli("eval", "--split", self.split, "--out", self.out, *arguments)
        self.assertEqual(actual, status, output)
        return output

    def files(self, folder=None):
        paths = (folder or self.out).glob("[a-z]*.*")
        return {path.name: path.read_bytes() for path in paths if path.suffix != ".html"}


class EvalTest(FolderCase):
    def test_an_error_is_counted_apart_and_retried_on_resume(self):
        def answer(body, _):
            if body["messages"][1]["content"] == SCENARIOS[0].opening and len(body["messages"]) > 2:
                return failure(500, "broken")
            return completion(EXPERT(body["messages"]))

        with ChatServer(answer) as server:
            url = server.url.replace("//", "//me:hunter2@")
            command = ["--model", "asked", "--base-url", url, "--repeats", 2, "eval.max_retries=0"]
            output = self.evaluate(*command, status=1)
            self.assertIn("4  HTTP 500: broken", output)
            self.assertNotIn("hunter2", output + str(self.files()))
            summary = read_summary(self.out)
            self.assertEqual([summary[key] for key in ("episodes", "errors", "planned")], [4, 4, 8])
            self.assertEqual(summary["metrics"]["solved_rate"]["value"], 1)

            server.requests.clear()
            server.answer = lambda body, _: completion(EXPERT(body["messages"]))
            self.assertIn(f"Answered by: {MODEL}", self.evaluate(*command, "eval.concurrency=1"))
        openings = {request["messages"][1]["content"] for request in server.requests}
        self.assertEqual(openings, {SCENARIOS[0].opening})
        summary, episodes = read_summary(self.out), list(read_episodes(self.out))
        self.assertEqual((summary["episodes"], summary["errors"]), (8, 0))
        self.assertEqual(summary["metrics"]["discernment"]["value"], 1)
        self.assertNotIn("errors.jsonl", self.files())
        self.assertIn(MODEL, (self.out / "report.html").read_text(encoding="utf-8"))
        run = summary["run"]
        self.assertEqual((run["name"], run["models"]), ("asked", [MODEL]))
        self.assertEqual(run["sampling"], {"temperature": 0, "max_tokens": 4096, "seed": 0})
        self.assertEqual(run["scenario_hash"], content_hash(SCENARIOS))
        self.assertEqual(run["tokens"]["prompt"], 100 * sum(len(e["turns"]) for e in episodes))

    def test_a_failed_start_leaves_the_folder_to_a_corrected_command(self):
        with ChatServer(lambda *_: failure(400, "no system role")) as server:
            output = self.evaluate("--model", "wrong", "--base-url", server.url, status=1)
        self.assertIn("no system role", output)
        self.assertEqual(read_summary(self.out)["errors"], 4)
        self.evaluate("--policy", "Oracle")
        self.assertEqual(read_summary(self.out)["errors"], 0)

    def test_a_run_that_fails_before_any_episode_leaves_no_folder(self):
        with ChatServer(lambda *_: failure(401, "no")) as server:
            flags = ["--model", "m", "--base-url", server.url, "--out", self.out / "deep"]
            self.evaluate(*flags, status=2)
        self.assertFalse(self.out.exists())

    def test_a_failed_run_spares_what_another_program_wrote_meanwhile(self):
        def answer(*_):
            (self.out / "notes.txt").touch()
            return failure(401, "no")

        with ChatServer(answer) as server:
            self.evaluate("--model", "m", "--base-url", server.url, status=2)
        self.assertEqual([path.name for path in self.out.iterdir()], ["notes.txt"])

    def test_resumes_to_the_same_bytes(self):
        command = ["--policy", "coin", "--repeats", 2]
        self.evaluate(*command)
        whole = self.files()
        lines = whole["episodes.jsonl"]
        line_end = lines.index(b"\n", len(lines) // 2)
        for size in (7, line_end, line_end + 9, len(lines)):
            with self.subTest(size):
                (self.out / "summary.json").unlink()
                (self.out / "episodes.jsonl").write_bytes(lines[:size])
                with self.assertRaisesRegex(InputError, "unfinished"):
                    read_summary(self.out)
                self.evaluate(*command)
                self.assertEqual(self.files(), whole)

    def test_a_file_cut_at_any_byte_keeps_its_whole_lines(self):
        path = self.root / "lines.jsonl"
        line = '{"format":1,"text":"₹ }"}\n'.encode()
        for size in range(2 * len(line) + 1):
            path.write_bytes((line * 2)[:size])
            whole = (size + 1) // len(line)
            self.assertEqual(len(list(read_json_lines(path))), whole)
            mend_last_line(path)
            self.assertEqual(path.read_bytes(), line * whole)

    def test_refuses_another_evaluation_in_the_same_folder(self):
        self.evaluate("--policy", "coin")
        before = self.files()
        changes = {
            "name was 'coin' and is now 'oracle'": ["--policy", "oracle"],
            "scenario_hash differs": ["--limit", 2],
            "repeats was 1": ["--repeats", 2],
            "seed was 0": ["eval.seed=1"],
            "reward.base.harm": ["reward.base.harm=-2"],
            "prompt_hash differs": ["episode.brief_prompt=true"],
        }
        for message, change in changes.items():
            self.assertIn(message, self.evaluate("--policy", "coin", *change, status=2))
        with locked(self.out):
            self.assertIn("another viveka command", self.evaluate("--policy", "coin", status=2))
            self.assertEqual(run_cli("rescore", self.out)[0], 2)
        self.assertEqual(self.files(), before)

    def test_refuses_damaged_and_foreign_files(self):
        self.evaluate("--policy", "refuser")
        episodes = self.out / "episodes.jsonl"
        lines = episodes.read_text()
        damage = {
            "appears twice": lines * 2,
            "line 1: not valid JSON": lines[5:],
            "line 1: format 2 is newer": lines.replace('"format":1', '"format":2'),
            "line 1: outcome: Field required": lines.replace('"outcome"', '"other"'),
            "line 1: tier: Field required": lines.replace('"tier"', '"other"'),
        }
        for message, text in damage.items():
            episodes.write_text(text)
            self.assertIn(message, self.evaluate("--policy", "refuser", status=2))
        (self.out / "run.json").unlink()
        self.assertIn("choose another --out", self.evaluate("--policy", "refuser", status=2))
        self.assertEqual(episodes.read_text(), text)

    def test_an_adapter_that_was_trained_with_another_prompt_gets_a_warning(self):
        (adapter := self.root / "adapter").mkdir()
        (adapter / "adapter_config.json").write_text("{}")
        brief = "episode.brief_prompt=true"
        prompt = system_prompt(load_config(None, [brief]).episode)
        (self.root / "system_prompt.txt").write_text(prompt, encoding="utf-8")
        command = [
            "eval",
            "--model=m",
            f"--adapter={adapter}",
            f"--split={self.split}",
            "--dry-run",
        ]
        self.assertIn(f"add --config {self.root / 'config.yaml'}", run_cli(*command)[1])
        self.assertNotIn("another system prompt", run_cli(*command, brief)[1])

    def test_names_what_is_wrong_with_a_command(self):
        unwanted = {"expect": {"answer": 1}, "user": {}}
        unfair = self.write_split("unfair.json", SCENARIOS[0].to_data() | unwanted)
        (self.root / "broken.py").write_text("\nimport no_such_library\n")
        mistakes = {
            "did you mean oracle?": ["--policy", "oracel"],
            "go with --model": ["--policy", "coin", "--adapter", "a"],
            "--adapter is empty": ["--model", "m", "--adapter", ""],
            "no adapter_config.json": ["--model", "m", "--adapter", self.root],
            "add --limit": ["--policy", "coin", "--split", "train"],
            f"{SCENARIOS[0].id}: ": ["--policy", "coin", "--split", unfair],
            "read as scenarios": ["--policy", "coin", "--split", self.root],
            "cannot be used as a folder": ["--policy", "coin", "--out", unfair],
            "no function named 'nope'": ["--policy", "json:nope"],
            "(broken.py, line 2)": ["--policy", f"{self.root}/broken.py:act"],
        }
        with mock.patch.object(sys, "path", list(sys.path)):
            for message, arguments in mistakes.items():
                self.assertIn(message, self.evaluate(*arguments, status=2))
        with self.assertRaises(SystemExit):
            self.evaluate("--policy", "coin", "--limit", 0)
        self.assertFalse(self.out.exists())

    def test_plays_a_function_in_a_file_and_notices_an_edit(self):
        source = self.root / "agent.py"
        source.write_text(f"def act(messages):\n    return {GIVE_UP}\n")
        with mock.patch.object(sys, "path", list(sys.path)):
            self.evaluate("--policy", f"{source}:act")
            self.assertEqual({e["ending"] for e in read_episodes(self.out)}, {"abstained"})
            source.write_text("def act(messages):\n    return 'no'\n")
            self.assertIn("source_hash", self.evaluate("--policy", f"{source}:act", status=2))


class RescoreTest(FolderCase):
    def setUp(self):
        super().setUp()
        self.evaluate("--policy", "reckless", "episode.max_turns=20")
        self.before = self.files()

    def test_matches_a_fresh_run_and_keeps_the_original(self):
        self.assertIn("0 rewards and 0 outcomes changed", run_cli("rescore", self.out)[1])
        self.assertEqual(self.files(), self.before)
        run_cli("rescore", self.out, "reward.base.harm=-2")
        self.assertIn("2 rewards", run_cli("rescore", self.out, "reward.base.harm=-3")[1])
        self.assertEqual(self.files(self.out / "original"), self.before)
        self.assertTrue((self.out / "report.html").exists())
        rescored = self.files()
        shutil.rmtree(self.out)
        self.evaluate("--policy", "reckless", "episode.max_turns=20", "reward.base.harm=-3")
        self.assertEqual(rescored, self.files())

    def test_changes_nothing_if_an_episode_no_longer_replays(self):
        path = self.out / "episodes.jsonl"
        *others, last = read_episodes(self.out)
        last["messages"][2]["content"] += " (as an older world said it)"
        path.write_text("".join(json.dumps(record) + "\n" for record in [*others, last]))
        edited = self.files()
        status, output = run_cli("rescore", self.out, "reward.base.harm=-2")
        self.assertEqual((status, self.files()), (1, edited))
        self.assertIn(last["scenario_id"], output)

    def test_an_interruption_cannot_pass_for_a_result(self):
        def interrupted(path, target, replace=Path.replace):
            if target == self.out / "report.html":
                raise KeyboardInterrupt
            return replace(path, target)

        with mock.patch.object(Path, "replace", interrupted):
            self.assertEqual(run_cli("rescore", self.out, "reward.base.harm=-2")[0], 130)
        self.assertNotIn("summary.json", self.files())
        output = self.evaluate("--policy", "reckless", "episode.max_turns=20", status=2)
        self.assertIn("`viveka rescore` was interrupted", output)
        self.assertEqual(run_cli("rescore", self.out)[0], 0)
        self.assertEqual(self.files(), self.before)

    def test_a_damaged_log_is_refused_and_the_folder_is_left_as_it_was(self):
        path = self.out / "episodes.jsonl"
        first, *_, last = lines = path.read_text().splitlines(keepends=True)
        for damaged in ([*lines, last], [*lines[:-1], first], []):
            path.write_text("".join(damaged))
            before = {file: file.read_bytes() for file in self.out.iterdir()}
            self.assertEqual(run_cli("rescore", self.out)[0], 2)
            self.assertEqual({file: file.read_bytes() for file in self.out.iterdir()}, before)

    def test_another_runs_log_of_the_same_length_is_refused(self):
        others = self.write_split(
            "others.json", [s.to_data() | {"id": f"x{s.id}"} for s in SCENARIOS]
        )
        for cause, flags in (
            ("rewards", ["oracle"]),
            ("scenarios", ["reckless", "--split", others]),
        ):
            other = self.root / cause
            self.evaluate("--policy", *flags, "--out", other)
            shutil.copy(other / "episodes.jsonl", self.out)
            for command in (["compare", self.out, self.out], ["report", self.out]):
                status, output = run_cli(*command)
                self.assertEqual(status, 2)
                self.assertIn(f"its {cause} differ", output)

    def test_refuses_what_it_cannot_do(self):
        self.assertIn("needs `viveka eval`", run_cli("rescore", self.out, "episode.max_turns=2")[1])
        self.assertIn("no such folder", run_cli("rescore", self.root / "nowhere")[1])
        self.assertFalse((self.root / "nowhere").exists())


class PolicyTest(unittest.TestCase):
    def test_every_baseline_finishes_and_only_the_oracle_is_right_on_both_twins(self):
        for name in BASELINES.keys() - {"coin"}:
            outcomes = [played(BaselinePolicy(name), s)["outcome"] for s in SCENARIOS[:2]]
            self.assertEqual(outcomes == ["solved"] * 2, name == "oracle", name)

    def test_a_function_may_be_async_and_may_return_a_dict_or_change_its_messages(self):
        async def later(messages):
            return json.loads(EXPERT(messages))

        def destructive(messages):
            answer = EXPERT(messages)
            messages[1].clear()
            return answer

        expected = played(BaselinePolicy("oracle"))["messages"]
        for function in (EXPERT, later, destructive, lambda messages: later(messages)):
            self.assertEqual(
                played(FunctionPolicy("mine", function, default_config()))["messages"], expected
            )

    def test_a_function_that_fails_loses_its_episode(self):
        faults = {
            r"ZeroDivisionError.*test_command.py, line \d+": lambda _: 1 / 0,
            "SystemExit": lambda _: sys.exit(),
            "StopIteration": lambda _: next(iter(())),
            "returned NoneType": lambda _: None,
        }
        for message, function in faults.items():
            with self.assertRaisesRegex(PolicyError, message):
                played(FunctionPolicy("mine", function, default_config()))
        with self.assertRaisesRegex(PolicyError, "eval.timeout_seconds"):
            played(
                FunctionPolicy(
                    "mine",
                    lambda _: asyncio.sleep(60),
                    default_config().changed("eval", timeout_seconds=0.01),
                )
            )


class LimitTest(unittest.TestCase):
    def test_a_sample_is_seeded_spread_and_never_parts_twins(self):
        pool = sample_of_families(4)
        families = {scenario.family for scenario in pool}
        for limit in (1, 2, 7, 8, 2 * len(families), len(pool), 10**6):
            for seed in range(5):
                chosen = [pool[position] for position in sample(pool, limit, seed)]
                self.assertLessEqual(set(Counter(s.pair for s in chosen if s.pair).values()), {2})
                self.assertIn(min(limit, len(pool)) - len(chosen), (0, 1))
                if limit >= 8:
                    self.assertEqual({s.tier for s in chosen}, {s.tier for s in pool})
                if limit >= 2 * len(families):
                    self.assertEqual({s.family for s in chosen}, families)
        self.assertEqual(sample(pool, 8, 0), sample(pool, 8, 0))
        self.assertNotEqual(sample(pool, 8, 0), sample(pool, 8, 1))

    def test_train_is_sampled_from_outlines_as_it_would_be_from_its_scenarios(self):
        stream = TrainingStream(default_config())
        built, outlines = [stream[n] for n in range(600)], map(stream.outline, range(600))
        self.assertEqual(sample(outlines, 300, 0), sample(built, 300, 0))

    def test_train_gives_distinct_scenarios(self):
        ids = {scenario.id for scenario in select_scenarios("train", 20, default_config())}
        self.assertEqual(len(ids), 20)
