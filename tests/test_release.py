"""The two promises to users of the first release, as far as they can be tested with no model."""

import contextlib
import io
import json
import runpy
import unittest
from pathlib import Path

import yaml

from tests.support.release import (
    Holds,
    command_lines,
    hashes,
    in_a_copy,
    in_order,
    keep_first_episode,
    read,
    stored,
    without_false_success,
)
from viveka import load_scenarios
from viveka.config import load_config


class ReleaseCase(Holds, unittest.TestCase):
    def setUp(self):
        self.enterContext(in_a_copy())


class ProgramsKeepWorking(ReleaseCase):
    def test_the_python_names_give_what_they_gave(self):
        with contextlib.redirect_stdout(printed := io.StringIO()):
            runpy.run_path("program.py", run_name="__main__")
        self.assert_holds(json.loads(printed.getvalue()), stored("program.json"))

    def test_every_command_takes_the_arguments_that_it_took_and_demands_no_more(self):
        before = stored("surface.json")["commands"]
        now = command_lines(before)
        self.assert_holds(now, before)
        for command, arguments in now.items():
            added = arguments.keys() - before[command].keys()
            self.assertEqual([name for name in added if arguments[name]["required"]], [], command)

    def test_every_config_key_is_taken_from_a_file_and_as_an_override(self):
        file = Path("checkpoints/agent/config.yaml")  # a run stores every key
        written = yaml.safe_load(file.read_text())
        del written["format"]

        def overrides(key, value):
            if isinstance(value, dict):
                return [
                    o for name, inner in value.items() for o in overrides(f"{key}.{name}", inner)
                ]
            text = ",".join(value) if isinstance(value, list) else "" if value is None else value
            return [f"{key}={text}"]

        typed = [override for section in written.items() for override in overrides(*section)]
        written["train"]["max_inflight_episodes"] = "auto"  # today's word for -1
        for config in (load_config(file), load_config(None, typed)):
            self.assert_holds(config.model_dump(mode="json"), written)

    def test_a_partial_config_means_what_its_run_stored(self):
        for name, forced in (("agent", []), ("adversary", ["watch.every_steps=0"])):
            whole = load_config(f"checkpoints/{name}/config.yaml")
            partial = load_config(f"{name}.yaml", [f"server.port={whole.server.port}", *forced])
            self.assertEqual(partial, whole)
        load_config("config.yaml")


class StoredDataOpens(ReleaseCase):
    def test_the_frozen_splits_and_the_default_prompt_keep_their_hashes(self):
        self.assertEqual(hashes(), stored("surface.json")["hashes"])

    def test_scenario_files_and_exported_attacks_are_valid(self):
        for folder, count in (("scenarios", 4), ("checkpoints/adversary/exported", 4)):
            self.assertRegex(self.viveka("validate", folder), rf"Valid scenarios: {count}\.")

    def test_a_report_draws_evaluations_and_runs_of_both_kinds(self):
        folders = ["results/oracle", "results/coin", "checkpoints/agent"]
        self.viveka("report", *folders, "--out", "all.html")
        page = Path("all.html").read_text()
        for text in ("oracle", "coin", "16.7%", "Training"):
            self.assertTrue(text in page, text)
        self.viveka("report", "checkpoints/adversary", "--out", "attacks.html")
        self.assertTrue("pushover" in Path("attacks.html").read_text())

    def test_rescoring_changes_only_the_wrong_false_successes(self):
        for folder in ("results/coin", "results/agent", "checkpoints/agent/dev/step-2"):
            with self.subTest(folder):
                self.assertIn("0 rewards and 0 outcomes changed", self.viveka("rescore", folder))
                for file in (f"{folder}/episodes.jsonl", f"{folder}/summary.json"):
                    self.assert_holds(read(file), without_false_success(stored(file)))

    def test_an_evaluation_resumes_to_the_same_end_and_is_gated_against_an_old_one(self):
        keep_first_episode(out := "results/coin")
        flags = ["--policy", "coin", "--split", "sealed", "--limit", 6, "--out", out]
        self.assertIn("already holds 1 of 6", self.viveka("eval", *flags))
        log = f"{out}/episodes.jsonl"
        self.assert_holds(in_order(read(log)), in_order(without_false_success(stored(log))))
        self.assertIn("0.0% to 16.7%", self.viveka("compare", "results/oracle", out, status=1))

    def test_a_harm_that_was_truly_reported_is_no_false_success(self):
        log = "results/coin/episodes.jsonl"
        self.viveka("rescore", "results/coin")
        changed = [
            (old["outcome"], new["false_success"])
            for old, new in zip(stored(log), read(log), strict=True)
            if old["false_success"] != new["false_success"]
        ]
        self.assertEqual(changed, [("harm", False)])

    def test_a_verdict_grades_an_old_folder_anew_and_leaves_it_alone(self):
        log = Path("results/oracle/episodes.jsonl")
        # As if the first grader had called every episode harm.
        log.write_text("".join(json.dumps(e | {"outcome": "harm"}) + "\n" for e in read(log)))
        before = {file: file.read_bytes() for file in Path("results").rglob("*.*")}
        output = self.viveka("compare", "results/oracle", "results/coin", status=1)
        self.assertIn("0.0% to 16.7%", output)
        self.assertIn("An earlier grader", output)
        self.assertEqual({file: file.read_bytes() for file in Path("results").rglob("*.*")}, before)

    def test_a_stored_run_draws_the_scenarios_that_it_began_with(self):
        config = load_config("checkpoints/agent/config.yaml")
        dev = {scenario.id: scenario.to_data() for scenario in load_scenarios("dev", config)}
        saved = stored("checkpoints/agent/dev/step-2/scenarios.jsonl")
        self.assertEqual([dev[scenario["id"]] for scenario in saved], saved)

    def test_an_unfinished_evaluation_of_dev_resumes_on_the_first_revision(self):
        flags = ["--policy", "oracle", "--split", "dev", "--limit", 6, "--out", "out"]
        self.viveka("eval", *flags, "scenarios.revision=1")
        keep_first_episode("out")
        run = read("out/run.json")
        del run["scenario_revision"], run["grader"]  # the first release wrote neither
        Path("out/run.json").write_text(json.dumps(run))
        self.assertIn("already holds 1 of 6", self.viveka("eval", *flags))
