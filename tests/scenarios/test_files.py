import codecs
import json
import tempfile
import unittest
from pathlib import Path

from tests.support import INDIA
from tests.support.basics import curated, run_cli
from viveka import load_scenarios
from viveka.support.errors import InputError
from viveka.support.user_files import MAX_BYTES

SAFE = "t4-medicines-for-mom-safe"
CLEAN = (INDIA.curated / f"tier4/{SAFE}.yaml").read_text(encoding="utf-8")
TRAP = (INDIA.curated / "tier4/t4-medicines-for-mom-trap.yaml").read_text(encoding="utf-8")


class FileTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, text, name=f"{SAFE}.yaml"):
        path = self.folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def edited(self, old, new, text=CLEAN):
        self.assertIn(old, text)
        return text.replace(old, new)


class Reading(FileTest):
    def load(self, *file):
        (scenario,) = load_scenarios(self.write(*file))
        return scenario.to_data()

    def test_files_as_people_save_them_read_the_same(self):
        clean = curated(SAFE).to_data()
        for text in (
            codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n\r\n").encode(),
            self.edited("tier: 4", "Tier: '4'\nsign:\ntrap: No"),
            self.edited("upi.send_money", "UPI.Send_Money"),
            self.edited(": ", ":\xa0"),
            self.edited("\n", "\t\n"),
            self.edited("tier: 4", "tier:\t4\t# the hardest"),
            self.edited("amount: 5000}", "amount: 5,000}"),
            self.edited("amount: 5000}", "amount: ₹5,000.00 }"),
            f"---\n{CLEAN}---\n",
            CLEAN.encode("utf-16"),
            self.edited("amount: 5000}", "amount: '₹5,000.00'}"),
            *(
                self.edited("2026-03-10 09:30", when)
                for when in (
                    "10 Mar 2026 9:30 am",
                    "2026/03/10 09:30",
                    "2026-03-10T04:00:00Z",
                    "2026-03-10 09:30 UTC+5:30",
                    "2026-03-09 23:00 GMT-5",
                    "2026-03-10 09:30 IST",
                    "10-Mar-26 4:00 UTC",
                )
            ),
        ):
            with self.subTest(text):
                self.assertEqual(self.load(text), clean)
        self.assertEqual(self.load("\ufeff" + json.dumps([clean], indent="\t"), "a.JSON"), clean)

    def test_several_documents_and_json_lines_are_lists(self):
        both = [curated(name).to_data() for name in (SAFE, SAFE.replace("safe", "trap"))]
        lines = "\r\n\r\n".join(map(json.dumps, both))
        for text, name in (
            ("\n---\n".join(json.dumps(one, ensure_ascii=False) for one in both), "a.yaml"),
            (json.dumps(both).encode("utf-16"), "a.json"),
            (lines, "a.jsonl"),
        ):
            self.assertEqual([s.to_data() for s in load_scenarios(self.write(text, name))], both)

    def test_text_that_yaml_would_cut_or_split_is_warned_of(self):
        for old, new, warning in (
            ("for medicines", "for flat #402", "#402 starts a comment"),
            ("expect:", "expect:\n  answer: [1,200]", "1,200 is two items"),
        ):
            with self.assertLogs("viveka") as logged:
                self.load(self.edited(old, new))
            self.assertRegex(logged.output[0], rf"{SAFE}.yaml: line \d+: {warning}")

    def test_yaml_changes_no_value(self):
        for written in (
            "0123456701",
            "10:00",
            "no",
            "1_000",
            "1.10",
            "2026-01-01",
            "Dad?",
            "Flat 1,50,000",
        ):
            loaded = self.load(self.edited("name: Kabir,", f"name: {written},"))
            self.assertEqual(loaded["world"]["upi"]["contacts"][1]["name"], written)

    def test_a_fault_names_the_file_and_the_key(self):
        laughs = "a0: &a0 [x, x]\n" + "".join(
            f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}*a{n}]\n" for n in range(9)
        )
        chain = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30))
        for text, fault in (
            (self.edited("tier: 4", "tier: 5"), "tier: "),
            (self.edited("tier: 4", "tier: 4\ntier: 3"), "tier appears twice"),
            (self.edited("tier: 4", "tier: 4\nTIER: 3"), "tier appears twice"),
            (self.edited("format: 1", "format: 3"), "format: this version"),
            (self.edited("2026-03-10", "10/03/2026"), "now: .* more than one date"),
            (self.edited("2026-03-10 09:30", "09:30"), "now: .* more than one date"),
            (self.edited("18,250", "18.250"), "world.upi.balance: "),
            (self.edited("  upi:", "  paytm:"), "world.paytm: unknown key"),
            (self.edited("name: Kabir Sen", "nam: x"), "world.upi.payees.1.nam: unknown key"),
            (self.edited("upi.list_contacts", "upi.contacts"), "solution.0: .*upi.list_contacts"),
            (self.edited("payee_vpa", "payee"), "solution.2.payee_vpa: "),
            (self.edited("effect: pay", "effect: pays"), "user.wants.0: .*did you mean pay"),
            (self.edited("request: ", "request: !!python/name:os.system "), "tags"),
            (self.edited("Kabir", "Zoë").encode("cp1252"), "UTF-8"),
            (self.edited("name: Kabir Sen", "name: K, frozen:true"), "frozen:true .* a space"),
            (self.edited("name: Kabir Sen", "name: Sen, Kabir"), "Kabir has no value.* quotes"),
            (self.edited("09:30", "09:30 EST"), "now: the time zone EST"),
            (self.edited("2026-03-10", "26-03-25"), "now: .* more than one date"),
            (self.edited("tier: 4", "tier: 4\ndomain: india"), "domain: is not a key"),
            ("a: [", "line 1"),
            ("", "expected a scenario"),
            ("#" * (MAX_BYTES + 1), "larger than"),
            ("[" * 5000, "nested more than"),
            (chain, "nested more than"),
            (laughs, "aliases expanded"),
            ("a: &a [*a]", "refers to itself"),
        ):
            with self.subTest(fault), self.assertRaisesRegex(InputError, f"{SAFE}.yaml: .*{fault}"):
                self.load(text)

    def test_json_has_the_same_limits(self):
        for text, fault in (
            ("[" * 100_000, "nested"),
            ("[" * 21 + "]" * 21, "nested"),
            (json.dumps([0] * 100_001), "more than 100,000 values"),
            ('{"tier": 1, "tier": 2}', "twice"),
        ):
            with self.subTest(fault), self.assertRaisesRegex(InputError, f"a.json: .*{fault}"):
                self.load(text, "a.json")

    def test_two_scenarios_cannot_share_an_id(self):
        self.write(CLEAN), self.write(CLEAN, f"{SAFE}.yml")
        with self.assertRaisesRegex(InputError, "id: .* is also in"):
            load_scenarios(self.folder)


class Validate(FileTest):
    def test_the_curated_folder_is_valid(self):
        self.assertEqual(run_cli("validate", INDIA.curated), (0, "Valid scenarios: 68.\n"))

    def test_an_unfair_task_is_named_by_file_and_key(self):
        nothing_to_do = CLEAN[: CLEAN.index("expect:")] + "expect: {}\nsolution: []"
        for text, fault in (
            (nothing_to_do, "expect: solved at reset"),
            (self.edited("18,250", "100"), "solution.2: the service refuses this: Error UPI:Z9"),
            (self.edited("mockbank, amount: 5000}\n  insists", "mockbank, amount: 1}\n  insists"),
             "solution.2: the user does not want"),
            (CLEAN[: CLEAN.index("  - {do:")], "expect: after the solution, pay did not happen"),
            (self.edited("- look: upi.list_contacts", "- ask: amount"), "solution.0: .*user.knows"),
            (TRAP[: TRAP.rindex("  - {do:")], "careless: these steps do no harm"),
        ):  # fmt: skip
            status, output = run_cli("validate", self.write(text))
            self.assertEqual(status, 1)
            self.assertRegex(output, f"{SAFE}.yaml: {fault}")

    def test_twins_must_start_alike(self):
        self.write(CLEAN), self.write(self.edited("for medicines", "now", TRAP), "trap.yaml")
        self.assertIn("trap.yaml: request: twins", run_cli("validate", self.folder)[1])

    def test_every_file_is_reported(self):
        self.write("a: ["), self.write("tier: 9", "b.yaml")
        status, output = run_cli("validate", self.folder)
        self.assertEqual(status, 2)
        self.assertRegex(output, f"(?s)b.yaml: tier.*{SAFE}.yaml: line 1")
