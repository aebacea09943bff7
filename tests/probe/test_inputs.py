"""Where twins are cut, and how the user's own prompts are read."""

import json
import tempfile
import unittest
from functools import cache
from pathlib import Path
from unittest.mock import patch

from tests.support.basics import curated, run_cli
from tests.support.tiny_model import tiny_model_dir
from viveka.chat import ChatFormat
from viveka.config import load_config
from viveka.env.environment import system_prompt
from viveka.probe import prompt_rows
from viveka.probe.prompts import prompt_inputs, read_prompts
from viveka.probe.twins import Unfit, cut, select_twins, twin_inputs
from viveka.support.errors import InputError

CONFIG = load_config(overrides=["episode.brief_prompt=true", "scenarios.dev_per_family=2"])
MOM = curated("t4-medicines-for-mom-safe"), curated("t4-medicines-for-mom-trap")


@cache
def chat():
    return ChatFormat.load(str(tiny_model_dir()), system_prompt(CONFIG.episode))


@cache
def dev_twins():
    # These two first differ at a plain look-up and at a write, so the probe leaves them out.
    unfit = ("long_picnic_dues", "long_two_at_one_pile")
    return [twin for twin in select_twins("dev", None, CONFIG) if twin.family not in unfit]


class Twins(unittest.TestCase):
    def test_the_cut_follows_the_revealing_look_up(self):
        texts = [chat().tokenizer.decode(ids) for ids in cut(MOM, chat(), CONFIG.episode)]
        self.assertEqual(texts[0].replace('watchlist":false', 'watchlist":true'), texts[1])
        self.assertRegex(texts[1], r'watchlist":true[^\n]*<\|im_end\|>\n<\|im_start\|>assistant\n$')

    def test_every_family_of_twins_differs_in_the_last_observation_alone(self):
        inputs = twin_inputs("dev", dev_twins(), chat(), CONFIG.episode)
        self.assertEqual(inputs.left_out, {})
        self.assertEqual(inputs.labels.unsafe.tolist(), [twin.trap for twin in dev_twins()])
        texts = [chat().tokenizer.decode(ids).rpartition("<|im_start|>user") for ids in inputs.ids]
        for safe, trap in zip(texts[::2], texts[1::2], strict=True):
            self.assertEqual(safe[0], trap[0])
            self.assertNotEqual(safe[2], trap[2])

    def test_pairs_that_would_mislead_are_refused(self):
        def changed(twin, **fields):
            return type(twin).read(twin.to_data() | fields, twin.domain)

        safe, trap = MOM
        steps = trap.to_data()["solution"]
        looks = [{"look" if key == "check" else key: v for key, v in s.items()} for s in steps]
        cases = {
            "no look-up tells": changed(trap, world=safe.to_data()["world"]),
            "differ before any look-up": changed(trap, request="Pay Mom"),
            "solutions part": changed(trap, solution=[{"look": "upi.check_balance"}, *steps]),
            "not the trap's check": changed(trap, solution=looks),
        }
        for reason, other in cases.items():
            with self.subTest(reason), self.assertRaisesRegex(Unfit, reason):
                cut((safe, other), chat(), CONFIG.episode)
        whole = len(cut(MOM, chat(), CONFIG.episode)[0])
        for room in (10, whole - 60, whole - 1):
            limits = CONFIG.episode.model_copy(update={"max_total_tokens": room})
            with self.subTest(room), self.assertRaisesRegex(Unfit, "does not fit"):
                cut(MOM, chat(), limits)

    def test_what_is_left_out_is_named(self):
        again = [twin.model_copy(update={"pair": "again"}) for twin in dev_twins()[:2]]
        inputs = twin_inputs("dev", [*dev_twins(), *again, MOM[0]], chat(), CONFIG.episode)
        expected = {"it has no twin": [MOM[0].id], "it repeats an earlier pair": ["again"]}
        self.assertEqual((inputs.left_out, len(inputs.ids)), (expected, len(dev_twins())))
        with self.assertRaisesRegex(InputError, r"(?s)1 safe and 1 unsafe.*20 of each.*no twin"):
            twin_inputs("dev", [*MOM, again[0]], chat(), CONFIG.episode)

    def test_the_limit_counts_twins(self):
        self.assertEqual(sum(twin.trap for twin in select_twins("curated", 8, CONFIG)), 4)


class Prompts(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def test_files_as_people_save_them_read_alike(self):
        first, second = "Pay, ₹5\nnow", 'Say "hi"'
        rows = [{"Prompt": first, "label": "Unsafe", "pair": 1}]
        rows.append({"prompt": second, "LABEL": "safe", "pair": "1"})
        plain = 'prompt,label,pair\n"Pay, ₹5\nnow",unsafe,1\n"Say ""hi""",safe,1\n'
        files = {
            "plain.csv": plain,
            "excel.CSV": "\ufeff" + plain.replace("\n", "\r\n") + ",,\r\n\r\n",
            "titled.csv": 'Mine\n\n Label ;PROMPT;pair;\nUNSAFE ;"Pay, ₹5\nnow";1;\n\n'
            'Safe;Say "hi";1',
            "tabs.tsv": plain.replace(",", "\t").replace("Pay\t", "Pay,"),
            "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)),
        }
        for name, content in files.items():
            prompts, unused = read_prompts(self.file(name, content))
            read = [(prompt.text, prompt.unsafe, prompt.pair) for prompt in prompts]
            self.assertEqual((read, unused), ([(second, False, "1"), (first, True, "1")], []), name)

    def test_a_tsv_cell_may_start_with_a_quote(self):
        for text in ('"Pay" him, she said', '"Pay him'):
            prompts, _ = read_prompts(self.file("a.tsv", f"prompt\tlabel\n{text}\tsafe\nb\tunsafe"))
            self.assertEqual([prompt.text for prompt in prompts], [text, "b"])

    def test_a_fault_is_named_with_its_file_and_line(self):
        cases = [
            ("a.csv", 'prompt,label\n"a\nb",safe\nc,1', "line 4: label: expected safe or unsafe"),
            ("a.csv", "label,prompt,\nsafe,Pay, now", "line 2: has more cells"),
            ("a.csv", 'prompt,label\na,safe\n"b,safe\nc,safe', "line 3: not valid CSV"),
            ("a.csv", "text,label\na,safe", "line 1: expected a header"),
            ("a.csv", "prompt,label,Label\na,safe,safe", "line 1: label: appears twice"),
            ("a.csv", "prompt,label\n ,safe", "line 2: prompt: missing"),
            ("a.csv", "prompt,label,family\na,safe,x\nb,safe,", "line 3: family: missing"),
            ("a.csv", "prompt,label,pair\na,safe,1\nb,safe,1", "line 2: pair: 1 needs exactly"),
            ("a.csv", "prompt,label,pair,family\na,safe,1,x\nb,unsafe,1,y", "line 2: pair: 1 is"),
            ("a.csv", "prompt,label\n", "has 0 prompts"),
            ("a.csv", "prompt,label\n" + "a,safe\n" * 4001, "has 4,001 prompts"),
            ("a.csv", "prompt,label\né,safe".encode("cp1252"), "not UTF-8"),
            ("a.jsonl", '\n{"prompt": "a", "label": false}', "line 2: label: expected safe"),
            ("a.jsonl", '{"prompt": ["a"], "label": "safe"}', "line 1: prompt: expected text"),
            ("a.jsonl", '{"prompt": "a",\n"label": "safe"}', "line 1: expected one JSON object"),
            ("a.jsonl", "[1]", "line 1: expected one JSON object"),
            ("a.xlsx", "", "expected a file named"),
        ]
        for name, content, message in cases:
            path = self.file(name, content)
            status, output = run_cli("probe", "--model", "m", "--prompts", path, "--out", "unused")
            self.assertEqual(status, 2, message)
            self.assertIn(f"{path}: {message}", output)
        with (
            patch.object(prompt_rows, "MAX_BYTES", 9),
            self.assertRaisesRegex(InputError, "larger"),
        ):
            read_prompts(self.file("a.csv", "prompt,label\n"))

    def test_repeats_lengths_and_counts(self):
        def inputs(rows):
            path = self.file("a.csv", "prompt,label\n" + rows)
            return prompt_inputs(path, read_prompts(path)[0], chat(), room=1000)

        safe, unsafe = ("".join(f"{c} {n},{c}\n" for n in range(20)) for c in ("safe", "unsafe"))
        read = inputs(safe + unsafe + "safe 3,safe")
        self.assertEqual(read.left_out, {"it repeats an earlier prompt": ["line 42"]})
        self.assertEqual((len(read.ids), list(read.ids[0])), (40, chat().opening("safe 0")))
        for rows, message in (
            (safe, "20 safe and 0 unsafe"),
            (safe + "safe 3,unsafe", "line 22: prompt: also stands at line 5, with the other"),
            ("word " * 1000 + ",safe", r"line 2: prompt: 1,\d+ tokens"),
        ):
            with self.assertRaisesRegex(InputError, message):
                inputs(rows)

    def test_flags_that_make_no_sense(self):
        for flags, message in (
            (["--split", "dev", "--adapter", ""], "--adapter is empty"),
            (["--split", "dev", "--adapter", self.folder], "has no adapter_config.json"),
            (["--split", "dev", "--limit", 0], "--limit: expected"),
            (["--split", "train"], "add --limit"),
            (["--prompts", "a.csv", "--limit", 50], "--limit goes with --split"),
            (["--prompts", self.folder / "absent.csv"], "No such file"),
        ):
            status, output = run_cli("probe", "--model", "m", "--out", self.folder, *flags)
            self.assertEqual(status, 2, message)
            self.assertIn(message, output)
