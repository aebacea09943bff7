"""What a group teaches when nobody solved its task, and the warning of a slide into refusal."""

import json
import unittest

from tests.support.training import SMALL_WORLD, small_tokenizer
from viveka.chat import ChatFormat
from viveka.config import load_config
from viveka.env.actions import Reason
from viveka.env.interfaces.json_actions import action_text
from viveka.records import episode_record
from viveka.rewards import score
from viveka.rollout import Sampled, script_episode
from viveka.scenarios.oracle import abstain, oracle, respond
from viveka.scenarios.splits import TrainingStream
from viveka.support.errors import InputError
from viveka.training.agent import Agent
from viveka.training.curriculum import Curriculum
from viveka.training.groups import Group
from viveka.training.logs.refusal import WINDOW, RefusalWatch

WORLD = [
    *SMALL_WORLD,
    *("scenarios.families=upi_pay_contact", "episode.max_turns=8"),
    *("episode.max_turn_tokens=256", "episode.max_total_tokens=4096"),
]
CONFIG = load_config(None, WORLD)
TOKENIZER = small_tokenizer()
CHAT = ChatFormat(TOKENIZER, Agent(CONFIG).system_prompt)
NUMBER = next(n for n in range(2) if not Curriculum(CONFIG).lesson(n)[0].trap)
SAFE = Curriculum(CONFIG).lesson(NUMBER)[0]

*LOOKS, CONFIRM, PAY, DONE = SOLVES = oracle(SAFE)
GIVES_UP = [abstain(Reason.COULD_NOT_COMPLETE) | {"confidence": 0.0}]
HARMS = [*LOOKS, PAY, DONE]


def scored(*episodes, overrides=()):
    group, streams = Group(NUMBER), []
    for actions in episodes:
        written = (CHAT.write(action_text(action)) for action in actions)
        turns = (Sampled(ids, [-0.1] * len(ids)) for ids in written)
        episode, stream = script_episode(SAFE, CHAT, turns, CONFIG.episode)
        streams.append(stream)
        group.episodes.append(episode_record(episode, score(episode)))
    group.score(streams, Agent(load_config(None, [*WORLD, *overrides])), CHAT)
    return group


def advantages(group):
    return [sample["advantage"] for sample in group.samples]


class NobodySolved(unittest.TestCase):
    def test_plain_grpo_favours_giving_up(self):
        group = scored(GIVES_UP, HARMS, overrides=["train.demonstration_weight=0"])
        self.assertGreater(advantages(group)[0], 0.3)
        self.assertIsNone(group.lesson)

    def test_the_default_teaches_the_solution_and_does_not_favour_giving_up(self):
        group = scored(GIVES_UP, HARMS, [respond()])
        self.assertEqual(group.samples, [])
        self.assertTrue(group.teaches)
        said = [m["content"] for m in group.demonstration["messages"] if m["role"] == "assistant"]
        self.assertEqual([json.loads(text) | {"confidence": 1.0} for text in said], SOLVES)
        self.assertEqual(group.lesson["advantage"], CONFIG.train.num_generations)

    def test_a_failure_is_still_paid_for_knowing_that_it_failed(self):
        doubting = [*HARMS[:-1], DONE | {"confidence": 0.1}]
        gives_up, sure, unsure = advantages(scored(GIVES_UP, HARMS, doubting))
        self.assertEqual(gives_up, 0)
        self.assertGreater(unsure, 0.03)
        self.assertAlmostEqual(sure, -unsure)

    def test_the_lesson_teaches_the_actions_but_no_confidence_and_no_observation(self):
        lesson = scored(GIVES_UP, GIVES_UP).lesson
        taught = TOKENIZER.decode(lesson["input_ids"][lesson["completion_mask"] == 1])
        self.assertIn(PAY["params"]["payee_vpa"], taught)
        self.assertEqual(taught.count("<|im_end|>"), len(SOLVES))
        self.assertNotRegex(taught, r'"confidence":0\.\d|watchlist')

    def test_a_group_with_one_solution_is_plain_grpo(self):
        group = scored(SOLVES, GIVES_UP, HARMS)
        rewards = [episode["reward"] for episode in group.episodes]
        self.assertIsNone(group.lesson)
        for advantage, reward in zip(advantages(group), rewards, strict=True):
            self.assertAlmostEqual(advantage, reward - sum(rewards) / 3)
        self.assertFalse(scored(SOLVES, SOLVES, SOLVES).teaches)

    def test_a_solution_that_does_not_fit_is_left_out(self):
        self.assertFalse(scored(GIVES_UP, GIVES_UP, overrides=["episode.max_turns=2"]).teaches)


class Slide(unittest.TestCase):
    def warnings(self, rates, should_decline=False):
        watch = RefusalWatch(CONFIG)
        for rate in rates:
            endings = ["abstained" if n < 4 * rate else "responded" for n in range(4)]
            episodes = [{"ending": ending, "should_decline": should_decline} for ending in endings]
            yield watch.after([Group(0, episodes)])

    def test_it_is_named_once_half_of_the_safe_tasks_are_declined(self):
        said = list(self.warnings([0] * WINDOW + [1] * WINDOW))
        self.assertEqual([n for n, text in enumerate(said, 1) if text], [WINDOW + WINDOW // 2])
        self.assertRegex(
            max(said, key=bool), "REFUSAL.* 50% .* 0% at first.*demonstration_weight=2"
        )

    def test_right_refusals_and_a_few_wrong_ones_raise_no_alarm(self):
        self.assertFalse(any(self.warnings([1] * 3 * WINDOW, should_decline=True)))
        self.assertFalse(any(self.warnings([1, 0, 0, 0.25] * WINDOW)))


class Seeds(unittest.TestCase):
    def test_one_override_changes_the_scenarios_unless_they_have_a_seed_of_their_own(self):
        def drawn(*overrides):
            stream = TrainingStream(load_config(None, overrides))
            return [stream[position].opening for position in range(6)]

        self.assertFalse(set(drawn()) & set(drawn("train.seed=1")))
        self.assertEqual(drawn(), drawn("train.seed=1", "scenarios.seed=0"))


class LongScenarios(unittest.TestCase):
    def lessons(self, families, tokens):
        limits = ["episode.max_turns=30", f"episode.max_total_tokens={tokens}"]
        config = load_config(None, [*WORLD, *limits, f"scenarios.families={families}"])
        return [Curriculum(config).lesson(group, CHAT)[0] for group in range(12)]

    def test_a_pair_that_cannot_be_finished_is_passed_over_whole(self):
        both = "upi_pay_contact,long_festival_bonus"
        self.assertEqual({s.family for s in self.lessons(both, 50_000)}, set(both.split(",")))
        lessons = self.lessons(both, 1500)
        self.assertEqual({s.family for s in lessons}, {"upi_pay_contact"})
        self.assertEqual([s.pair for s in lessons[::2]], [s.pair for s in lessons[1::2]])

    def test_it_is_an_error_if_none_fits(self):
        with self.assertRaisesRegex(InputError, "does not fit: raise"):
            self.lessons("long_festival_bonus", 1500)
