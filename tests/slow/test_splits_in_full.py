import hashlib
import unittest
from itertools import islice

from tests.support.basics import run_cli
from viveka import load_scenarios
from viveka.config import load_config


class SplitsInFull(unittest.TestCase):
    def test_the_audit_passes_on_every_split(self):
        status, output = run_cli("audit")
        self.assertEqual(status, 0, output)
        self.assertEqual(output.count("the oracle solves"), 5)

    def test_train_never_repeats_within_100_000_draws(self):
        """Judged on the request, the world and its events: a new id, seed or clock is not enough."""
        bare = load_config(overrides=["scenarios.clutter=0"])  # nor is other clutter
        seen = {
            hashlib.sha256(repr((s.request, s.world, s.events)).encode()).digest()
            for s in islice(load_scenarios("train", bare), 100_000)
        }
        self.assertEqual(len(seen), 100_000)
