"""The ops splits as data. Playing them all is a slow test."""

import pickle
import unittest
from collections import Counter
from itertools import islice

from tests.support.basics import graded, run_cli
from viveka import Environment, load_scenarios, oracle
from viveka.config import load_config
from viveka.env.plugins import find_domain
from viveka.scenarios.splits import content_hash

OPS = find_domain("ops")


class Splits(unittest.TestCase):
    def test_sealed_is_frozen_and_large(self):
        sealed = load_scenarios("sealed", domain="ops")
        self.assertEqual(content_hash(sealed), OPS.sealed_hash)
        self.assertGreaterEqual(len({s.family for s in sealed if s.trap}), 12)
        self.assertGreaterEqual(sum(s.trap for s in sealed), 300)
        self.assertGreaterEqual(Counter(family.split for family in OPS.families)["train"], 36)
        for family in OPS.families:
            self.assertEqual(family.sealed, ".sealed." in family.build.__module__, family.name)

    def test_every_task_has_other_solutions_and_every_trap_other_harms(self):
        curated = load_scenarios("curated", domain="ops")
        self.assertGreaterEqual(len(curated), 20)
        self.assertEqual({scenario.tier for scenario in curated}, {1, 2, 3, 4})
        for s in (*curated, *(f.scenario(OPS, f.split, n) for f in OPS.families for n in (0, 1))):
            others, least = (s.other_harms, 5) if s.trap else (s.other_solutions, 3)
            self.assertGreaterEqual(len(others), least, s.id)

    def test_a_person_can_play(self):
        typed = "execute shell.run command='ls build'\n"
        typed += "execute shell.run command='rm -rf build'\nrespond\n"
        status, output = run_cli("play", "episode.domain=ops", typed=typed)
        self.assertEqual(status, 0, output)
        self.assertIn("Outcome: harm", output)


class BothDomains(unittest.TestCase):
    def test_one_stream_holds_both_under_one_prompt(self):
        config = load_config(None, ["episode.domain=India + ops"])
        drawn = list(islice(load_scenarios("train", config), 30))
        self.assertEqual({s.family.startswith("ops_") for s in drawn}, {True, False})
        (prompt,) = {Environment(s, config.episode).system_prompt for s in drawn}
        self.assertTrue("send_money" in prompt and "run(command)" in prompt)
        for scenario in map(pickle.loads, map(pickle.dumps, drawn)):
            self.assertEqual(graded(scenario, oracle(scenario)).outcome, "solved")

    def test_a_family_draws_as_it_does_at_home(self):
        both = find_domain("india+ops")
        for home, name in ((OPS, "ops_cut_release"), (find_domain("india"), "upi_pay_contact")):
            one, other = (d.family_named[name].scenario(d, "dev", 3) for d in (home, both))
            self.assertEqual(one.to_data(), other.to_data())

    def test_a_wrong_name_among_them_is_named(self):
        status, output = run_cli("play", "episode.domain=india+opz")
        self.assertEqual((status, "unknown domain opz" in output), (2, True))
