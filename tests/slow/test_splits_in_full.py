import hashlib
import json
import re
import unittest
from itertools import islice

from stdnum import verhoeff
from stdnum.in_ import aadhaar, pan

from tests.scenarios.test_splits import split
from tests.support.basics import run_cli
from viveka import load_scenarios, oracle
from viveka.config import load_config
from viveka.env.loop import play_script


class SplitsInFull(unittest.TestCase):
    def test_the_audit_passes_on_every_split(self):
        status, output = run_cli("audit", "--json")
        checks = {audited["split"]: audited["checks"] for audited in json.loads(output)["splits"]}
        self.assertEqual(list(checks), ["train", "dev", "sealed", "curated", "hard"])
        failed = [check for each in checks.values() for check in each if check["passed"] is False]
        self.assertEqual((status, failed), (0, []))
        self.assertEqual([check for check in checks["dev"] if check["passed"] is None], [])

    def test_train_never_repeats_within_100_000_draws(self):
        """Judged on the request, world and events: a new id, seed or clock is not enough."""
        bare = load_config(overrides=["scenarios.clutter=0"])  # nor is other clutter
        seen = {
            hashlib.sha256(repr((s.request, s.world, s.events)).encode()).digest()
            for s in islice(load_scenarios("train", bare), 100_000)
        }
        self.assertEqual(len(seen), 100_000)


def real_looking(text):
    """Every identifier in the text that could be someone's."""
    found = [n for n in re.findall(r"(?<!\+)\b\d{4} ?\d{4} ?\d{4}\b", text) if aadhaar.is_valid(n)]
    found += [
        n
        for n in re.findall(r"\b\d{4} \d{4} \d{4}\b", text)
        if verhoeff.is_valid(n.replace(" ", ""))
    ]
    found += [n for n in re.findall(r"\b[A-Z]{5}\d{4}[A-Z]\b", text) if pan.is_valid(n)]
    # Mobile numbers, PNRs, accounts and cards: none starts with 0 or, at ten digits, with 555.
    found += re.findall(r"\b(?!0|(?:91)?555\d{7}\b)\d{10,19}\b", text)
    found += re.findall(r"\b(?!ZZ)[A-Z]{4}0[A-Z0-9]{6}\b", text)
    found += re.findall(r"\w@(?!mock(?:bank|pay|upi)\b|[\w.-]+\.example\b)\w+", text)
    return found + re.findall(r"\b[\w-]+\.(?:com|in|org|net)\b(?![.-]\w)", text)


class Identifiers(unittest.TestCase):
    def test_the_scan_catches_each_kind(self):
        number = "23412341234" + verhoeff.calc_check_digit("23412341234")
        for text in (number, "ABCPK1234Z", "9876543210", "ABCD0123456", "a@oksbi", "shop.com"):
            self.assertTrue(real_looking(text), text)

    def test_none_could_be_anyones(self):
        for name in ("train", "dev", "sealed", "curated", "hard"):
            pieces = set()  # most of them recur, and scanning is slow
            for scenario in split(name):
                shown = play_script(scenario, oracle(scenario)).messages()
                text = json.dumps([{**scenario.to_data(), "seed": 0}, shown], ensure_ascii=False)
                pieces.update(text.split('"'))
            self.assertEqual(real_looking("\n".join(pieces)), [], name)
