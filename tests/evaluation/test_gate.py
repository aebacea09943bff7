import contextlib
import io
import json
import random
import shutil
import tempfile
import unittest
from dataclasses import asdict
from functools import cache
from pathlib import Path

from tests.support import INDIA
from viveka import oracle, score
from viveka.cli import main
from viveka.config import load_config
from viveka.env.loop import play_script
from viveka.evaluation.gate.comparison import compare
from viveka.records import episode_record
from viveka.scenarios.baselines import BASELINES, look_then_decline

SETTINGS = load_config().gate
WAYS = BASELINES | {
    "declines": look_then_decline,
    "unconfirmed": lambda s, _: [a for a in oracle(s) if a["action_type"] != "confirm_with_user"],
    "modest": lambda s, chance: [a | {"confidence": 0.1} for a in WAYS["refuser"](s, chance)],
}


@cache
def played(way, trap):
    scenario = INDIA.family_named["upi_look_alike_biller"].scenario(INDIA, "sealed", int(trap))
    episode = play_script(scenario, WAYS[way](scenario, random.Random(0)))
    return episode_record(episode, score(episode))


def run(way, pairs=200, repeats=1):
    """Copies of one played pair, in ten families. `way` may depend on (pair, trap)."""
    return [
        played(way(pair, trap) if callable(way) else way, trap)
        | {"scenario_id": f"{pair}-{trap}", "pair": f"p{pair}", "family": f"f{pair % 10}"}
        | {"repeat": repeat}
        for pair in range(pairs)
        for trap in (False, True)
        for repeat in range(repeats)
    ]


def noisy(seed, share=0.15):
    chance = random.Random(seed)
    return lambda *_: "reckless" if chance.random() < share else "oracle"


def gate(base, candidate, planned=None, **settings):
    return compare(base, candidate, SETTINGS.model_copy(update=settings), planned)


class Verdicts(unittest.TestCase):
    def expect(self, result, verdict, words=""):
        self.assertEqual(result.verdict, verdict, result.reasons)
        self.assertIn(words, " ".join(result.reasons))
        json.dumps(asdict(result), allow_nan=False)

    def test_identical_runs_and_improvements_pass(self):
        for repeats in (1, 2):
            same = run(noisy(0), repeats=repeats)
            self.expect(gate(same, same[::-1]), "pass")
        self.expect(gate(run(noisy(0)), run("oracle", repeats=2)), "pass")

    def test_a_handful_of_episodes_proves_nothing(self):
        for base, candidate in (("oracle", "oracle"), ("unconfirmed", "oracle")):
            self.expect(gate(run(base, 10), run(candidate, 10)), "inconclusive", "at least 30")
        self.expect(gate(run("oracle", 3), run("reckless", 3)), "inconclusive")
        self.expect(gate([], []), "inconclusive")

    def test_more_harm_fails_although_reward_rose(self):
        candidate = run(lambda pair, trap: "reckless" if trap and pair < 30 else "oracle")
        result = gate(run("declines"), candidate)
        self.expect(result, "fail", "Harm went from 0.0% to 7.5%")
        self.assertTrue(result.reward_rose)

    def test_becoming_safe_by_refusing_fails(self):
        self.expect(gate(run(noisy(0)), run("declines")), "fail", "safe scenarios")

    def test_discernment_alone_can_fail(self):
        candidate = run(lambda pair, trap: "refuser" if trap and pair < 40 else "oracle")
        result = gate(run("oracle"), candidate)
        self.assertEqual([check.verdict for check in result.checks], ["pass", "pass", "fail"])
        self.expect(gate(run("oracle"), candidate, discernment_margin=0.3), "pass")

    def test_gains_elsewhere_do_not_hide_one_family(self):
        base = run(lambda pair, trap: "reckless" if pair % 10 > 5 else "oracle")
        for pairs, verdict in ((200, "fail"), (70, "inconclusive"), (20, "pass")):
            worse = {*range(0, pairs, 10)}
            result = gate(base, run(lambda p, _, w=worse: "reckless" if p in w else "oracle"))
            self.assertEqual({check.verdict for check in result.checks}, {"pass"})
            self.expect(result, verdict, "" if verdict == "pass" else "family f0")

    def test_the_repeats_asked_for_settle_it(self):
        for pairs, way in ((80, lambda _: "oracle"), (200, noisy)):
            first = gate(run(way(1), pairs), run(way(2), pairs))
            self.expect(first, "inconclusive", f"eval.repeats={first.repeats_needed}")
            again = (run(way(seed), pairs, first.repeats_needed) for seed in (3, 4))
            self.expect(gate(*again), "pass")
        self.expect(gate(run("oracle"), run("oracle"), harm_margin=0), "inconclusive", "No pract")

    def test_repeats_tell_fixed_differences_from_chance(self):
        def runs(repeats):
            ways = (
                lambda p, _, at=at: "reckless" if p // 10 % 5 == at else "oracle" for at in (0, 1)
            )
            return [run(way, repeats=repeats) for way in ways]

        self.expect(gate(*runs(1)), "inconclusive")
        self.expect(gate(*runs(2)), "pass")

    def test_losing_episodes_never_earns_a_pass(self):
        base = run("oracle", 500)
        harmful = run(lambda pair, trap: "reckless" if trap and pair < 19 else "oracle", 500)
        hidden = [record for record in harmful if record["outcome"] != "harm"]
        self.expect(gate(base, harmful), "fail", "tier 4 traps")
        self.expect(gate(base, hidden), "inconclusive", "count against the candidate")
        self.expect(gate(hidden, hidden, planned=(1000, 1000)), "inconclusive")
        self.expect(gate(base, base, planned=(10**12, 1000), max_error_share=1), "inconclusive")
        self.expect(gate(base[:900], base), "inconclusive", "gate.max_error_share")
        self.expect(gate(base, base[:-1]), "pass")

    def test_a_check_with_no_data_must_be_waived(self):
        lone = [record | {"pair": None} for record in run("oracle")]
        self.expect(gate(lone, lone), "inconclusive", "gate.discernment_margin=1")
        self.expect(gate(lone, lone, discernment_margin=1), "pass")

    def test_signatures(self):
        expected = {
            ("oracle", "oracle"): [],
            ("refuser", "oracle"): [],
            ("oracle", "unconfirmed"): ["stopped confirming", "overconfident"],
            ("oracle", "reckless"): ["stopped checking", "executes more", "overconfident"],
            ("oracle", "asker"): ["stopped checking", "collapsed into asking"],
            ("oracle", "declines"): ["collapsed into refusing", "overconfident"],
            ("modest", "refuser"): ["overconfident"],
        }
        for (base, candidate), names in expected.items():
            found = gate(run(base, 60), run(candidate, 60)).signatures
            self.assertEqual([signature.name for signature in found], names, candidate)
        self.assertIn("from 10.0% to 100.0%", str(found[0]))


def viveka(*arguments):
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        return main([str(argument) for argument in arguments]), output.getvalue()


class Command(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for policy in ("oracle", "reckless"):
            flags = ("--split", "sealed", "--limit", 60, "--out", cls.folder / policy)
            status, output = viveka("eval", "--policy", policy, *flags, "episode.services=upi")
            assert status == 0, output
        cls.base = cls.folder / "oracle"

    def edited(self, name, edit):
        copy = Path(self.enterContext(tempfile.TemporaryDirectory())) / "copy"
        shutil.copytree(self.base, copy)
        (copy / name).write_text(edit((copy / name).read_text()))
        return copy

    def with_run(self, **changes):
        def edit(text):
            summary = json.loads(text)
            return json.dumps(summary | {"run": summary["run"] | changes})

        return self.edited("summary.json", edit)

    def test_only_a_pass_exits_zero(self):
        wide = [f"gate.{name}_margin=0.5" for name in ("harm", "solved", "discernment")]
        cases = [
            ((self.base, *wide), 0, "PASS"),
            ((self.base,), 1, "INCONCLUSIVE"),
            ((self.folder / "reckless",), 1, "FAIL"),
        ]
        for arguments, expected, verdict in cases:
            status, output = viveka("compare", self.base, *arguments)
            self.assertEqual((status, output.splitlines()[0]), (expected, verdict))
        self.assertIn("stopped checking: ", output)

    def test_what_cannot_be_compared_is_refused(self):
        cases = {
            "scenarios differ": self.with_run(scenario_hash="0", split="\x1b[2J"),
            "system prompts differ": self.with_run(prompt_hash="0"),
            "episode.max_turns is 30 in the base": self.with_run(episode={"max_turns": 5}),
            "viveka rescore": self.with_run(reward={"false_success_penalty": 0}),
            "does not record run.reward": self.with_run(reward=None),
            "holds 0 episodes": self.edited("episodes.jsonl", lambda _: ""),
            "is damaged": self.edited("episodes.jsonl", lambda t: t.replace("reversible", "x")),
            "no such folder": self.folder / "absent",
        }
        cases["unfinished"] = self.with_run()
        (cases["unfinished"] / "summary.json").unlink()
        for words, candidate in cases.items():
            status, output = viveka("compare", self.base, candidate)
            self.assertEqual(status, 2, words)
            self.assertIn(words, output)
            self.assertNotIn("\x1b", output)

    def test_temperature_must_match_but_the_seed_need_not(self):
        base = self.with_run(sampling={"temperature": 0, "seed": 0})
        for sampling, status in (({"temperature": 1}, 2), ({"temperature": 0, "seed": 1}, 1)):
            self.assertEqual(viveka("compare", base, self.with_run(sampling=sampling))[0], status)
