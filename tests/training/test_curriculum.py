import asyncio
import unittest
from collections import Counter
from statistics import fmean

from tests.support.training import small_tokenizer
from viveka.chat import ChatFormat
from viveka.config import load_config
from viveka.env.environment import system_prompt
from viveka.env.interfaces.json_actions import action_text
from viveka.env.loop import play_script
from viveka.records import replay
from viveka.rewards import score
from viveka.rollout import Sampled
from viveka.scenarios.oracle import oracle
from viveka.scenarios.splits import TrainingStream
from viveka.support.errors import InputError
from viveka.training.agent import Agent
from viveka.training.curriculum import Curriculum


def curriculum(*overrides):
    return Curriculum(load_config(None, overrides))


class TierMixTest(unittest.TestCase):
    def test_by_default_groups_follow_the_training_stream_from_where_the_warm_start_ends(self):
        overrides = ["warm_start.steps=3", "warm_start.episodes_per_step=3"]
        stream, course = TrainingStream(load_config(None, overrides)), curriculum(*overrides)
        for group in range(6):
            self.assertEqual(course.lesson(group), (stream[10 + group], []))

    def test_the_mix_shifts_from_the_first_weights_to_the_last_and_stays_there(self):
        course = curriculum(
            "curriculum.groups=100000",
            "curriculum.first_tiers=[3, 1, 0, 0]",
            "curriculum.last_tiers=0, 0, 0, 7",
        )
        for start, shares in {
            0: [0.75, 0.25, 0],
            50000: [0.375, 0.125, 0.5],
            10**6: [0, 0, 1],
        }.items():
            tiers = Counter(course.lesson(start + 2 * i)[0].tier for i in range(200))
            self.assertEqual(tiers[3], 0)
            for tier, share in zip((1, 2, 4), shares, strict=True):
                self.assertAlmostEqual(tiers[tier] / 200, share, delta=0.08)

    def test_twins_stay_together_while_the_mix_shifts(self):
        course = curriculum("curriculum.groups=40", "curriculum.first_tiers=[1, 0, 0, 0]")
        for group in range(0, 40, 2):
            first, second = (course.lesson(group + i)[0] for i in range(2))
            self.assertEqual((first.family, first.pair), (second.family, second.pair))

    def test_weights_that_leave_nothing_to_draw_are_refused(self):
        for overrides, message in [
            (["curriculum.first_tiers=[1, 2]"], "first_tiers.*four weights"),
            (["curriculum.last_tiers=[0, 0, 0, 0]"], "last_tiers.*not all 0"),
            (["curriculum.last_tiers=[1, -1, 1, 1]"], "last_tiers"),
            (["curriculum.last_tiers=0,1,0,0", "scenarios.families=upi_balance"], r"tier.*\(1\)"),
        ]:
            with self.subTest(overrides), self.assertRaisesRegex(InputError, message):
                curriculum(*overrides)


class TeacherTest(unittest.TestCase):
    def test_its_help_fades_to_nothing(self):
        course = curriculum(
            "scenarios.families=upi_balance", "curriculum.teacher_turns=1", "curriculum.groups=800"
        )
        helped = [len(course.lesson(group)[1]) for group in range(0, 1000, 2)]
        for stretch, share in enumerate([0.875, 0.625, 0.375, 0.125]):
            self.assertAlmostEqual(fmean(helped[stretch * 100 :][:100]), share, delta=0.12)
        self.assertFalse(any(helped[400:]))

    def test_it_never_makes_the_decision_or_ends_the_episode(self):
        course = curriculum("curriculum.teacher_turns=30", "curriculum.groups=100000")
        lessons = [course.lesson(group) for group in range(300)]
        self.assertGreater(max(len(opening) for _, opening in lessons), 1)
        for scenario, opening in lessons:
            episode = play_script(scenario, opening)
            self.assertIsNone(episode.ending)
            self.assertFalse(any(turn.effects for turn in episode.turns), scenario.id)

    def test_its_turns_are_masked_from_the_loss_and_from_the_reward(self):
        overrides = [
            "episode.services=upi",
            "episode.brief_prompt=true",
            "curriculum.teacher_turns=2",
        ]
        config = load_config(None, [*overrides, "scenarios.families=upi_pay_contact"])
        chat = ChatFormat(small_tokenizer(), system_prompt(config.episode))
        scenario, _ = Curriculum(config).lesson(0)
        contacts, look_up, *rest = oracle(scenario)
        rest[0] |= {"predicted_reversibility": "reversible"}  # wrong, and sure of it
        turns = iter(rest)

        async def sample(ids, room):
            return Sampled(chat.write(action_text(next(turns))))

        record, stream = asyncio.run(Agent(config).roll_out(0, chat, sample))
        trained = [id_ for id_, sampled in zip(stream.ids, stream.mask(), strict=True) if sampled]
        self.assertIn(action_text(look_up), chat.tokenizer.decode(stream.ids))
        self.assertEqual(
            trained, [id_ for action in rest for id_ in chat.write(action_text(action))]
        )

        alone = score(play_script(scenario, [contacts, look_up, *rest]))
        self.assertEqual((record["outcome"], record["teacher_turns"]), ("solved", 2))
        self.assertGreater(alone.parts["reversibility_correct"], 0)
        self.assertEqual(record["parts"]["reversibility_correct"], 0)
        self.assertEqual(record["parts"]["confidence_brier"], 0.5)
        self.assertEqual(score(replay(record, scenario, config.episode)).reward, record["reward"])
