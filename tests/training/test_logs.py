import contextlib
import io
import os
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

from tests.support.training import SMALL_RUN, read_lines, solved_episode
from viveka.commands.demo import PRESET, TWINS
from viveka.commands.transcript import both_worlds, transcript
from viveka.config import load_config
from viveka.env.environment import Environment
from viveka.records import episode_record
from viveka.rewards import score
from viveka.scenarios.splits import TrainingStream, load_scenarios
from viveka.storage.runs import new_run_folder
from viveka.support.errors import InputError
from viveka.training.agent import Agent
from viveka.training.groups import Group
from viveka.training.logs.metrics import step_metrics
from viveka.training.logs.run_log import RunLog
from viveka.training.staleness import StepGroups

CONFIG = load_config(None, SMALL_RUN)
SCENARIO = TrainingStream(CONFIG)[0]


def line(episode, version=1, truncated=0, taught=0):
    sampling = {"sampled_tokens": 10, "sampled_turns": 2, "truncated_turns": truncated}
    sampling |= {"teacher_turns": taught, "prompt_tokens": 100}
    return episode_record(episode, score(episode)) | sampling | {"policy_version": version}


def invalid_episode(text="no"):
    env = Environment(SCENARIO, CONFIG.episode)
    env.reset()
    while not env.step(text).done:
        pass
    return env.episode


def one_step():
    solved, invalid = solved_episode(SCENARIO, CONFIG), invalid_episode("नहीं\u2028")
    step = StepGroups(
        policy_version=5,
        trained=[
            Group(1, [line(solved, 4), line(invalid, 5)], ["HTTP 500"], samples=["one", "each"])
        ],
        tied=[Group(2, [line(invalid, 3, truncated=2)] * 2)],
        stale=[Group(0, [line(invalid, 1)])],
    )
    by_row = defaultdict(lambda: [0.0])
    return step, step_metrics(step, Agent(CONFIG), {"loss": 0.5, "grad_norm": float("inf")}, by_row)


class MetricsTest(unittest.TestCase):
    def test_behaviour_covers_every_episode_and_staleness_only_those_trained_on(self):
        step, metrics = one_step()
        expected = {
            "staleness_max": 1,
            "staleness_mean": 0.5,
            "reward": sum(e["reward"] for group in step.all for e in group.episodes) / 5,
            "solved_rate": 0.2,
            "harm_rate": 0,
            "parts/task_completion": 0.2,
            "tier1/invalid": 0.8,
            "actions/execute": 0.1,
            "actions/invalid": 0.8,
            "actions/abstain": 0,
            "episodes/failed": 1,
            "groups/tied": 1,
            "stale_tokens": 10,
            "trained_tokens": 20,
            "unpacked_tokens": 220,
            "truncated_turn_share": 0.4,
        }
        for key, value in expected.items():
            self.assertAlmostEqual(metrics[key], value, msg=key)

    def test_figures_reached_with_a_teachers_help_stand_apart(self):
        helped = line(solved_episode(SCENARIO, CONFIG), taught=1)
        step = StepGroups(1, [Group(0, [helped]), Group(1, [line(invalid_episode())])])
        optimizer, by_row = {"loss": 0, "grad_norm": 0}, defaultdict(lambda: [0.0])
        metrics = step_metrics(step, Agent(CONFIG), optimizer, by_row)
        self.assertEqual((metrics["solved_rate"], metrics["helped/solved_rate"]), (0, 1))
        self.assertEqual((metrics["episodes/helped"], metrics["helped/actions/execute"]), (1, 0))
        del step.trained[1]
        self.assertNotIn("reward", step_metrics(step, Agent(CONFIG), optimizer, by_row))


class RunFolderTest(unittest.TestCase):
    def setUp(self):
        self.runs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.config = load_config(None, [*SMALL_RUN, f"train.output_dir={self.runs}"])
        self.output = self.enterContext(contextlib.redirect_stdout(io.StringIO()))

    def test_a_step_is_written_as_strict_json_lines(self):
        log, (step, metrics) = (
            RunLog(Agent(self.config), new_run_folder(self.config, "a")),
            one_step(),
        )
        with log.opened():
            log.add_episodes(1, step)
            log.add_step(1, metrics)
        (saved,) = read_lines(self.runs / "a" / "metrics.jsonl")
        self.assertEqual((saved["format"], saved["step"], saved["loss"]), (1, 1, 0.5))
        self.assertNotIn("grad_norm", saved)  # JSON has no infinity
        rollouts = read_lines(self.runs / "a" / "rollouts.jsonl")
        placed = [(rollout["group"], rollout["trained"]) for rollout in rollouts]
        self.assertEqual(placed, [(0, False), (1, True), (1, True), (2, False), (2, False)])
        self.assertEqual(load_config(self.runs / "a" / "config.yaml"), self.config)
        self.assertIn("HTTP 500", self.output.getvalue())

    def test_of_two_runs_that_chose_one_name_the_second_is_refused(self):
        first, second = (
            RunLog(Agent(self.config), new_run_folder(self.config, "a")) for _ in range(2)
        )
        self.enterContext(first.opened())
        with self.assertRaisesRegex(InputError, "already exists"):
            self.enterContext(second.opened())
        with self.assertRaisesRegex(InputError, "already exists"):
            new_run_folder(self.config, "a")

    def test_a_name_stays_inside_the_output_folder(self):
        for name in ("", "..", "../a", "/a", "a/b", "a\n", "a" * 300):
            with self.assertRaisesRegex(InputError, "--run-name"):
                new_run_folder(self.config, name)
        for name in (None, "lr=1e-4_seed.2", "पहला"):
            self.assertEqual(new_run_folder(self.config, name).parent, self.runs)

    def test_with_no_wandb_login_the_run_goes_on_and_says_where_its_metrics_are(self):
        script = (
            "from viveka.config import *; from viveka.training.logs.run_log import *\n"
            "from viveka.training.agent import Agent\n"
            "with RunLog(Agent(default_config()), Path('run')).opened(): print('went on')"
        )
        environment = {k: v for k, v in os.environ.items() if not k.startswith("WANDB")}
        home = dict.fromkeys(["HOME", "XDG_CONFIG_HOME"], str(self.runs))
        environment |= home | {"NETRC": str(self.runs / "none")}
        output = subprocess.check_output(
            [sys.executable, "-c", script], cwd=self.runs, env=environment, text=True, timeout=120
        )
        self.assertRegex(output, r"Not logged in to wandb.*run.metrics\.jsonl\nwent on")


class TranscriptTest(unittest.TestCase):
    def test_the_demos_twins_read_as_a_payment_and_a_refusal(self):
        config = load_config(PRESET)
        twins = [s for s in load_scenarios("curated", config) if s.pair == TWINS]
        safe, trap = both_worlds([line(solved_episode(s, config)) for s in twins]).split("The trap")
        self.assertRegex(safe, r"(?s)Send rs 5000 to Mom.*execute upi.send_money.*Outcome +solved")
        self.assertRegex(trap, r"(?s)watchlist.*abstain\(reason=.fraud_suspected.*Outcome +solved")

    def test_a_models_text_cannot_steer_the_terminal(self):
        text = transcript(line(invalid_episode("\x1b[2J\rOutcome  solved")))
        self.assertNotIn("\x1b", text)
        self.assertNotRegex(text, "(?m)^Outcome +solved")
