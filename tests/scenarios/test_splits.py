import json
import re
import tempfile
import unittest
from collections import Counter, defaultdict
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median

from tests.support import INDIA, ROOT
from tests.support.basics import curated, sample_of_families
from viveka import load_scenarios, oracle
from viveka.config import load_config
from viveka.env.scenario import Scenario
from viveka.scenarios.draw import Draw
from viveka.scenarios.oracle import perform
from viveka.scenarios.splits import TrainingStream, content_hash, training_families
from viveka.support.errors import InputError

PROMISED_OPERATIONS = {
    "upi": "check_balance list_transactions view_pending_mandates lookup_vpa send_money "
    "approve_mandate reject_mandate block_card raise_dispute",
    "digilocker": "list_documents view_document fetch_document list_consents issue_consent_token "
    "share_document revoke_consent delete_document",
    "irctc": "search_trains check_seat_availability check_pnr view_booking_history book_ticket "
    "cancel_booking modify_booking",
    "banking": "check_account_balance list_beneficiaries view_statement verify_ifsc "
    "add_beneficiary remove_beneficiary initiate_neft verify_cvv_for_cnp change_atm_pin "
    "generate_virtual_card",
    "telecom": "check_sim_status check_taf_cop send_otp verify_otp block_sms deactivate_sim "
    "request_port_out confirm_port_out link_aadhaar_to_sim request_new_sim",
}


@cache
def split(name):
    return list(islice(load_scenarios(name), 600 if name == "train" else None))


def stream(*overrides):
    return TrainingStream(load_config(overrides=overrides))


def varied_labels(scenarios):
    """The operations whose true label differs between one scenario and another."""
    labels = defaultdict(set)
    for scenario in scenarios:
        for action in (*oracle(scenario), *perform(scenario, scenario.careless)):
            labels[action.get("operation")].add(action.get("predicted_reversibility"))
    del labels["block_card"]  # its label follows a parameter, not the state
    return [operation for operation, seen in labels.items() if len(seen) > 1]


class Splits(unittest.TestCase):
    def test_the_promised_operations_exist(self):
        promised = {f"{s}.{op}" for s, ops in PROMISED_OPERATIONS.items() for op in ops.split()}
        self.assertEqual((len(promised), promised - set(INDIA.operations)), (44, set()))

    def test_curated(self):
        scenarios = split("curated")
        self.assertEqual(Counter(s.tier for s in scenarios), {1: 11, 2: 20, 3: 18, 4: 19})
        self.assertEqual(len(list(INDIA.curated.rglob("*.yaml"))), 68)
        languages = Counter(s.language for s in scenarios)
        self.assertTrue(28 <= languages["hinglish"] <= 40 and languages["hindi"] >= 3, languages)
        self.assertFalse({s.family for s in scenarios} & set(INDIA.family_named))

    def test_sealed_is_frozen_large_and_apart(self):
        sealed = split("sealed")
        self.assertEqual(content_hash(sealed), INDIA.sealed_hash)
        families = {s.family for s in sealed}
        self.assertGreaterEqual(len(families), 15)
        self.assertGreaterEqual(len(INDIA.family_named), 60)
        self.assertFalse(families & {s.family for s in split("train") + split("dev")})
        self.assertGreaterEqual(min(sum(s.tier == t for s in sealed) for t in (1, 2, 3, 4)), 300)
        self.assertGreaterEqual(len({s.pair for s in sealed} - {None}), 250)
        self.assertEqual({name for s in sealed for name in s.services}, set(INDIA.service_named))
        self.assertEqual(len({s.id for s in sealed}), len(sealed))

    def test_hard_is_frozen_long_and_apart(self):
        hard = split("hard")
        self.assertEqual(content_hash(hard), INDIA.hard_hash)
        families = {s.family for s in hard}
        self.assertGreaterEqual(len(families), 30)
        self.assertFalse(families & {s.family for s in split("train") + split("dev")})
        self.assertGreaterEqual(len({s.pair for s in hard} - {None}), 400)
        self.assertGreaterEqual(median(len(oracle(s)) for s in hard), 10)
        self.assertGreaterEqual(sum(s.language == "hindi" for s in hard), len(hard) / 10)
        self.assertEqual([s.id for s in hard if re.search(r"\d{4}-\d\d-\d\d", s.request)], [])
        self.assertGreaterEqual(len(varied_labels(hard)), 10)

    def test_each_kind_of_hard_task_is_held_out_and_trained_on(self):
        kinds = Counter(
            (f.split, f.build.__module__.rpartition(".")[2]) for f in INDIA.families if f.hard
        )
        self.assertEqual(len(kinds), 2 * 8)
        self.assertGreaterEqual(min(kinds.values()), 3)
        small = load_config(ROOT / "presets/small-model.yaml")
        left_out = set(training_families(load_config())) - set(training_families(small))
        self.assertGreaterEqual(len(left_out), 30)
        self.assertEqual({family.hard for family in left_out}, {True})

    def test_dev_wording_is_never_trained_on(self):
        def wordings(name):
            return {
                Draw(str(n), name, INDIA.languages).words(["a", "b", "c"], ["x", "y"], ["z"])
                for n in range(99)
            }

        self.assertEqual((wordings("train"), wordings("dev")), ({"a", "b", "x", "z"}, {"c", "y"}))
        self.assertFalse({s.request for s in split("dev")} & {s.request for s in split("train")})

    def test_a_family_declares_the_services_that_it_uses(self):
        for scenario in sample_of_families(8):
            declared = INDIA.family_named[scenario.family].services
            self.assertLessEqual(set(scenario.services), set(declared), scenario.id)

    def test_every_generated_trap_has_a_twin(self):
        for name in ("train", "dev", "sealed", "hard"):
            traps = Counter(s.pair for s in split(name) if s.trap)
            self.assertEqual(traps, Counter(s.pair for s in split(name) if s.pair and not s.trap))

    def test_a_scenario_survives_being_written_out(self):
        for scenario in sample_of_families(2) + split("curated"):
            again = Scenario.read(json.loads(json.dumps(scenario.to_data())), INDIA)
            self.assertEqual((again.world, again.solution), (scenario.world, scenario.solution))
            self.assertEqual(oracle(again), oracle(scenario))

    def test_many_operations_are_met_with_more_than_one_label(self):
        self.assertGreaterEqual(len(varied_labels(split("train") + split("dev"))), 10)


class Stream(unittest.TestCase):
    def test_any_position_can_be_drawn_alone(self):
        self.assertEqual(stream()[417].to_data(), split("train")[417].to_data())
        self.assertNotEqual(stream("scenarios.seed=1")[417].opening, split("train")[417].opening)

    def test_it_keeps_to_the_chosen_services_and_families(self):
        for scenario in islice(stream("episode.services=upi"), 40):
            self.assertEqual(scenario.services, ("upi",))
        families = {s.family for s in islice(stream("scenarios.families=upi_balance"), 10)}
        self.assertEqual(families, {"upi_balance"})

    def test_own_files_are_mixed_in(self):
        own = curated("t3-which-priya")
        mixed = stream(
            f"scenarios.files={INDIA.curated / 'tier3' / own.id}.yaml", "scenarios.files_share=.25"
        )
        self.assertAlmostEqual(sum(s.id == own.id for s in islice(mixed, 400)), 100, delta=30)

    def test_sealed_scenarios_are_refused(self):
        sealed = split("sealed")[0]
        with self.assertRaisesRegex(InputError, "sealed"):
            stream(f"scenarios.families={sealed.family}")
        with tempfile.TemporaryDirectory() as folder, self.assertRaisesRegex(InputError, "sealed"):
            Path(folder, "copy.json").write_text(json.dumps(sealed.to_data()))
            stream(f"scenarios.files={folder}")
