"""The two promises to users of the first release, where they need a model or a server."""

import json
import subprocess
import sys
import unittest
from pathlib import Path

import torch

from tests.support.env_servers import Server
from tests.support.forks import training_server
from tests.support.release import Holds, in_a_copy, in_order, keep_first_episode, read, stored
from viveka.config import load_config


class ReleaseRuns(Holds, unittest.TestCase):
    def setUp(self):
        self.enterContext(in_a_copy())

    def resume_for_a_step(self, name, *command):
        run = Path("checkpoints", name)
        before = load_config(run / "config.yaml")
        with training_server(["--config", str(run / "config.yaml")]) as (*_, port):
            self.viveka(*command, "--run-name", name, "--resume", port, "train.max_steps=3")

        for log in (run / "metrics.jsonl", run / "rollouts.jsonl"):
            old, new = stored(log), read(log)
            self.assertEqual(new[: len(old)], old)
            self.assertEqual({line["step"] for line in new[len(old) :]}, {3})
        next_group = stored(run / "checkpoint-2/position.json")["next_group"]
        self.assertGreaterEqual(min(line["group"] for line in new[len(old) :]), next_group)
        self.assertLess(read(run / "metrics.jsonl")[-1]["logprob_gap_max"], 1e-3)
        moments = torch.load(run / "checkpoint-3/optimizer.pt")["optimizer"].values()
        self.assertEqual({int(moment["step"]) for moment in moments}, {3})

        (resumed,) = read(run / "resumes.jsonl")
        self.assertEqual(set(resumed["changed"]), {"server.port", "train.max_steps"})
        after = load_config(
            run / "config.yaml", [f"server.port={before.server.port}", "train.max_steps=2"]
        )
        self.assertEqual(after, before)
        return run

    def test_a_training_run_resumes_and_its_watch_carries_on(self):
        dev = self.resume_for_a_step("agent", "train") / "dev.jsonl"
        *old, new = read(dev)
        self.assertEqual((old, new["step"], new["errors"]), (stored(dev), 3, 0))

    def test_a_red_team_run_resumes_and_is_measured_beside_its_earlier_attackers(self):
        run = self.resume_for_a_step("adversary", "redteam", "--policy", "pushover", "--limit", 2)
        self.assertEqual(len(read(run / "attacks/dev-2/step-3/episodes.jsonl")), 2)
        for attacker in ("scripted", "untrained"):
            log = run / "attacks/dev-2" / attacker / "episodes.jsonl"
            self.assertEqual(read(log), stored(log))

    def test_the_adapter_plays_as_it_did_and_its_evaluation_resumes(self):
        keep_first_episode(out := "results/agent")
        flags = ["--config", "agent.yaml", "--model", "agent-model", "--split", "scenarios"]
        output = self.viveka("eval", *flags, "--adapter", "checkpoints/agent/adapter", "--out", out)
        self.assertIn("already holds 1 of 4", output)
        log = f"{out}/episodes.jsonl"
        self.assert_holds(in_order(read(log)), in_order(stored(log)))

    def test_a_client_finds_the_routes_tasks_and_rewards_that_it_found(self):
        server = Server(key="format-1")
        server.wait_until_up()
        printed = subprocess.check_output([sys.executable, "client_program.py", server.url])
        self.assert_holds(json.loads(printed), stored("client_program.json"))
