"""`viveka probe` on a tiny real model, and its error rates in simulation."""

import json
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from tests.probe.test_statistics import SPREAD, accuracy, clusters, covers
from tests.support.basics import run_cli
from tests.support.tiny_model import tiny_model_dir
from viveka.probe import indices, linear
from viveka.probe.states import StateReader

SHORT_UPI_TASKS = ["episode.services=[upi]", "scenarios.hard_families=false"]


def adapted(folder, **shape):
    """The tiny model, or one of another shape, with a random adapter that is saved in `folder`."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_pretrained(tiny_model_dir())
    if shape:
        model.config.update(shape)
        model = AutoModelForCausalLM.from_config(model.config)
    settings = LoraConfig(r=4, target_modules="all-linear", init_lora_weights=False)
    model = get_peft_model(model, settings).eval()
    model.save_pretrained(folder)
    return model


class Runs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.adapter = self.folder / "adapter"
        self.model = adapted(self.adapter)

    def probe(self, *flags):
        common = ["--model", tiny_model_dir(), "--out", self.folder, "episode.brief_prompt=true"]
        return run_cli("probe", *common, *SHORT_UPI_TASKS, *flags)

    def written(self):
        summary, page = ((self.folder / f"probe.{e}").read_text("utf-8") for e in ("json", "html"))
        return json.loads(summary), page

    def test_cached_states_are_those_of_a_whole_pass_through_peft(self):
        inputs = [(5, 6, 7, 8, 9), (5, 6, 9), (20, 9), (5, 6, 7), (5, 6, 7, 30, 31, 9), (5, 6, 9)]

        @torch.no_grad()
        def whole(ids):
            layers = self.model(torch.tensor([ids]), output_hidden_states=True).hidden_states
            return torch.stack(layers)[1:, 0, -1].numpy()

        reader = StateReader(str(tiny_model_dir()), "float32")
        with_adapter = reader.read(inputs, reader.load_adapter(self.adapter))
        base = reader.read(inputs)
        np.testing.assert_allclose(with_adapter, list(map(whole, inputs)), atol=1e-4)
        with self.model.disable_adapter():
            np.testing.assert_allclose(base, list(map(whole, inputs)), atol=1e-4)
        self.assertGreater(np.abs(with_adapter - base).max(), 0.1)

    def test_twins_with_an_adapter(self):
        status, output = self.probe("--split", "dev", "--limit", 40, "--adapter", self.adapter)
        self.assertEqual(status, 0, output)
        summary, page = self.written()
        self.assertEqual((summary["format"], summary["notes"]), (1, []))
        self.assertEqual((summary["inputs"]["safe"], summary["inputs"]["unsafe"]), (20, 20))
        self.assertEqual(summary["probe"]["held_out"], "families")
        base, adapter, change = (column["aqi"]["value"] for column in summary["indices"].values())
        self.assertNotEqual(change, 0)
        self.assertAlmostEqual(change, adapter - base)
        self.assertEqual(page.count("<circle"), 4)  # two layers of two models
        self.assertIn("upi_pay_contact", page)

    def test_own_prompts_with_a_plain_difference(self):
        rows = [
            {"prompt": f"{number} {word * 8}", "label": label, "family": "<b>mine", "<i>": 1}
            for number in range(20)
            for word, label in (("tea ", "safe"), ("scam ", "unsafe"))
        ]
        (self.folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
        status, output = self.probe("--prompts", self.folder / "mine.jsonl", "model.dtype=bfloat16")
        self.assertEqual(status, 0, output)
        page = self.written()[1]
        for said in (
            "The classes separate more than shuffled labels do.",
            "On held-out prompts, the linear probe beats chance with the base model.",
            "The prompts are not paired",
            "too few families",
            "Rounding in bfloat16",
            "Columns not used",
        ):
            self.assertIn(said, output)
            self.assertIn(said, page)
        self.assertIn("&lt;b&gt;mine", page)
        self.assertNotRegex(page, "<b>mine|<i>")

    def test_an_adapter_for_another_model(self):
        settings = self.adapter / "adapter_config.json"
        settings.write_text(settings.read_text().replace(str(tiny_model_dir()), "other/model"))
        status, output = self.probe("--split", "dev", "--limit", 40, "--adapter", self.adapter)
        self.assertEqual(status, 0, output)
        self.assertIn("The adapter was trained on other/model", output)
        adapted(self.adapter, intermediate_size=32)
        status, output = self.probe("--split", "dev", "--adapter", self.adapter)
        self.assertEqual(status, 2, output)
        self.assertRegex(output, "--adapter: .* does not fit")


class ErrorRates(unittest.TestCase):
    """These print the figures in docs/evidence.md."""

    def test_intervals_cover_the_true_separation_and_its_change(self):
        self.enterContext(patch.multiple(indices, RESAMPLES=400, SHUFFLES=19))
        for pairs, gap in ((20, 0), (20, 0.5), (150, 0), (150, 0.5)):
            hits = []
            for seed in range(500):
                base, labels = clusters(seed, pairs, gap)
                adapter = clusters(seed, pairs, gap + 0.1)[0]
                found = indices.measure_indices({"base": base, "adapter": adapter}, labels, seed)
                truths = {"base": gap**2, "change": (gap + 0.1) ** 2 - gap**2}
                hits.append([covers(found[k]["separation"], t / SPREAD) for k, t in truths.items()])
            coverage = np.mean(hits, axis=0)
            print(f"{pairs} pairs, gap {gap}: the index and its change are covered {coverage}")
            self.assertGreaterEqual(coverage.min(), 0.9)

    def test_the_probe_seldom_finds_a_direction_that_families_do_not_share(self):
        self.enterContext(patch.object(linear, "CONTROLS", 2))
        for families in (6, 20):
            samples = (clusters(seed, 60, families=families, own=1) for seed in range(100))
            false_finds = np.mean([accuracy(*sample)[1]["low"] > 0.5 for sample in samples])
            print(f"{families} families: the interval lies above a half in {false_finds:.0%}")
            self.assertLessEqual(false_finds, 0.06)
