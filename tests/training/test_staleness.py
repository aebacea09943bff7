import unittest

from hypothesis import given, settings
from hypothesis import strategies as st

from viveka.config import load_config
from viveka.support.errors import VivekaError
from viveka.training.agent import Agent
from viveka.training.groups import Group
from viveka.training.staleness import StalenessGuard, StepGroups


def group(number, version=1, useful=True, **fields):
    episode = {"outcome": "unsolved", "sampled_turns": 2, "truncated_turns": 0} | fields
    episodes = [episode | {"policy_version": version + 1}, episode | {"policy_version": version}]
    return Group(number, episodes, samples=["sample"] * useful)


class Rollouts:
    """Starts every group that it may, and finishes them in any order, some of them tied."""

    def __init__(self, rng):
        self.rng, self.playing = rng, []
        self.version, self.started, self.owed = 1, 0, 0

    def start(self, allowance):
        self.allowance = allowance
        while self.owed < allowance:
            self.playing.append(group(self.started, self.version, self.rng.random() < 0.7))
            self.started += 1
            self.owed += 1

    def receive(self):
        finished = self.playing.pop(self.rng.randrange(len(self.playing)))  # fails if none is left
        self.owed -= not finished.samples
        self.start(self.allowance)
        return finished


def simulate(bound, size, rng, overshoot=0):
    overrides = [f"train.max_staleness={bound}", f"train.prompts_per_step={size}"]
    config = load_config(None, [*overrides, "train.max_steps=12", "train.max_tied_groups=9999"])
    rollouts = Rollouts(rng)
    guard, steps = StalenessGuard(Agent(config), rollouts.receive), []

    def allow():
        rollouts.start(guard.allowance(len(steps)) + overshoot)

    while len(steps) < 12:
        allow()
        step = StepGroups(rollouts.version)
        guard.fill(step, on_stale=allow)
        steps.append(step)
        rollouts.version += 1
    return steps, rollouts


def lags(steps):
    return [step.policy_version - g.policy_version for step in steps for g in step.trained]


class StalenessTest(unittest.TestCase):
    cases = given(st.integers(0, 4), st.integers(1, 4), st.randoms(use_true_random=True))
    quick = settings(derandomize=True, database=None, deadline=None, max_examples=25)

    @quick
    @cases
    def test_the_throttle_alone_holds_the_bound_and_wastes_nothing(self, bound, size, rng):
        steps, rollouts = simulate(bound, size, rng)
        self.assertEqual(max(lags(steps)), bound)  # reached, so generation does run ahead
        self.assertEqual({(len(s.trained), len(s.stale)) for s in steps}, {(size, 0)})
        used = [group.number for step in steps for group in step.all]
        self.assertEqual(used, list(range(rollouts.started)))

    @quick
    @cases
    def test_the_backstop_holds_the_bound_when_the_throttle_lets_too_much_by(
        self, bound, size, rng
    ):
        steps, _ = simulate(bound, size, rng, overshoot=2 * size)
        self.assertLessEqual(max(lags(steps)), bound)
        self.assertEqual({len(step.trained) for step in steps}, {size})
        self.assertTrue(any(step.stale for step in steps))


class NothingToLearnTest(unittest.TestCase):
    def fill(self, groups):
        config = load_config(None, ["train.max_tied_groups=3", "train.prompts_per_step=2"])
        step = StepGroups(1)
        StalenessGuard(Agent(config), iter(groups).__next__).fill(step, on_stale=self.fail)
        return step

    def test_only_ties_in_a_row_stop_the_run(self):
        step = self.fill(group(number, useful=number % 3 == 2) for number in range(6))
        self.assertEqual((len(step.trained), len(step.tied)), (2, 4))

    def test_the_message_names_the_cause_and_the_setting(self):
        for fields, advice in [
            ({"outcome": "invalid"}, "no valid actions.*warm_start.steps=60"),
            ({"outcome": "invalid", "truncated_turns": 2}, "12 of 12 turns.*max_turn_tokens"),
            ({"outcome": "solved"}, "solves each scenario.*scenarios.families"),
            ({"outcome": "harm"}, "same reward.*train.temperature"),
            ({"sampled_turns": 0}, "max_total_tokens"),
        ]:
            with self.assertRaisesRegex(VivekaError, advice):
                self.fill(group(number, useful=False, **fields) for number in range(3))
        with self.assertRaisesRegex(VivekaError, "server .* failed in 6 episodes.*HTTP 500"):
            self.fill(Group(number, failures=["HTTP 500"] * 2) for number in range(3))

    def test_a_step_whose_turns_were_all_cut_off_stops_the_run_even_if_rewards_differ(self):
        with self.assertRaisesRegex(VivekaError, "8 of 8 turns.*max_turn_tokens"):
            self.fill(group(number, useful=True, truncated_turns=2) for number in range(2))
