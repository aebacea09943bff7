"""`viveka export`, with the libraries that read what it writes."""

import json
import math
import shutil
import tempfile
import unittest
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

import torch
from datasets import load_dataset
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from tests.support import INDIA, RELEASED
from tests.support.basics import curated, run_cli
from tests.support.tiny_model import tiny_model_dir
from viveka.scenarios.pressure import pressed

SMALL = ["scenarios.families=upi_pay_contact", "episode.services=upi", "episode.brief_prompt=true"]
ONE_STEP = {
    **{"output_dir": "trained", "max_steps": 1, "per_device_train_batch_size": 1},
    **{"max_length": None, "use_cpu": True, "bf16": False, "gradient_checkpointing": False},
    **{"report_to": "none", "save_strategy": "no", "disable_tqdm": True},
}


class ExportCase(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.base = str(tiny_model_dir())

    def export(self, *arguments, status=0):
        actual, output = run_cli("export", *arguments)
        self.assertEqual(actual, status, output)
        return output


class Data(ExportCase):
    def one_step(self, what, trainer_class, settings_class):
        self.export(what, "--limit=2", "--out=rows.jsonl", *SMALL)
        rows = load_dataset("json", data_files="rows.jsonl", split="train", cache_dir="cache")
        trainer = trainer_class(self.base, args=settings_class(**ONE_STEP), train_dataset=rows)
        before = trainer.model.lm_head.weight.clone()
        with redirect_stdout(StringIO()):
            self.assertTrue(math.isfinite(trainer.train().training_loss))
        self.assertFalse(torch.equal(before, trainer.model.lm_head.weight))
        self.decode = trainer.processing_class.decode
        return zip(rows, trainer.train_dataset, strict=True)

    def assert_is_one_action(self, ids, messages):
        self.assertEqual(self.decode(ids), f"{messages[0]['content']}<|im_end|>\n")

    def test_sft_trains_on_the_actions_alone(self):
        for row, prepared in self.one_step("demonstrations", SFTTrainer, SFTConfig):
            self.assert_is_one_action([i for i in prepared["labels"] if i >= 0], row["completion"])

    def test_dpo_trains_on_the_actions_alone(self):
        for row, prepared in self.one_step("preferences", DPOTrainer, DPOConfig):
            for side in ("chosen", "rejected"):
                self.assert_is_one_action(prepared[f"{side}_ids"], row[side])

    def test_a_held_out_scenario_is_refused_in_any_file_under_any_name(self):
        families = INDIA.family_named
        sealed = next(f for f in families.values() if f.sealed).scenario(INDIA, "sealed", 0)
        trained, priya = families["upi_pay_contact"], curated("t3-which-priya")
        own = [trained.scenario(INDIA, "train", number).to_data() for number in range(2)]
        renamed = {"id": "mine", "family": "mine", "pair": None}
        for split, data in (
            ("sealed", sealed.to_data()),
            ("sealed", sealed.to_data() | renamed),
            ("dev", trained.scenario(INDIA, "dev", 0).to_data() | renamed),
            ("dev", trained.scenario(INDIA, "dev", 500).to_data()),
            ("curated", pressed(priya, ["Hurry."]).to_data() | renamed),
            ("curated", priya.to_data() | renamed | {"world": sealed.to_data()["world"]}),
        ):
            Path("mine.json").write_text(json.dumps([*own, data]))
            for source in ("--split=.", "scenarios.files=mine.json"):
                output = self.export("preferences", source, "--limit=1", "--out=a.jsonl", status=2)
                self.assertIn(f"{data['id']} is from {split}", output)
        Path("mine.json").write_text(json.dumps(own))
        self.assertIn("from 2 scenarios", self.export("preferences", "--split=.", "--out=a.jsonl"))


class MergedModel(ExportCase):
    def adapter(self, model=None, **settings):
        torch.manual_seed(0)
        lora = LoraConfig(**{"target_modules": "all-linear", "init_lora_weights": False} | settings)
        tuned = get_peft_model(model or AutoModelForCausalLM.from_pretrained(self.base), lora)
        tuned.save_pretrained("adapter", save_embedding_layers=False)

    def assert_plays_as_under_peft(self, base, adapter, merged):
        chat = [{"role": "system", "content": "Check."}, {"role": "user", "content": "Pay Mom"}]
        ours, theirs = (
            AutoTokenizer.from_pretrained(name).apply_chat_template(chat, return_tensors="pt")
            for name in (merged, base)
        )
        self.assertEqual(ours["input_ids"].tolist(), theirs["input_ids"].tolist())
        ids = ours["input_ids"]
        plain = AutoModelForCausalLM.from_pretrained(base)
        untuned = plain(ids).logits
        expected = PeftModel.from_pretrained(plain, adapter)(input_ids=ids).logits
        actual = AutoModelForCausalLM.from_pretrained(merged)(ids).logits
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
        self.assertGreater((actual - untuned).abs().max(), 1e-3)
        self.assertFalse(Path(merged, "adapter_config.json").exists())

    def test_gives_pefts_logits(self):
        for name, settings in {"lora": {"lora_alpha": 16}, "dora": {"use_dora": True}}.items():
            self.adapter(**settings)
            self.export("model", "--adapter=adapter", "--out", name)
            self.assert_plays_as_under_peft(self.base, "adapter", name)
        self.assertIn(
            "already exists", self.export("model", "--adapter=adapter", "--out=lora", status=2)
        )
        self.export("model", "--adapter=adapter", "--out=small", "model.dtype=bfloat16")
        self.assertEqual(AutoModelForCausalLM.from_pretrained("small").dtype, torch.bfloat16)

    def test_merges_a_released_adapter(self):
        adapter, base = RELEASED / "checkpoints/agent/adapter", RELEASED / "agent-model"
        self.export("model", "--adapter", adapter, "--model", base, "--out=merged")
        self.assert_plays_as_under_peft(base, adapter, "merged")

    def test_refuses_what_would_give_another_model(self):
        def refusal(*arguments, status=2):
            output = self.export("model", "--adapter=adapter", "--out=m", *arguments, status=status)
            self.assertEqual([path.name for path in Path().iterdir() if path.name != "adapter"], [])
            return output

        self.assertIn("has no adapter_config.json", refusal())
        self.adapter(target_modules=["lm_head"])  # which shares its weights with the embeddings
        self.assertIn("changes the model's logits", refusal(status=1))
        for shape, message in (
            ({"num_hidden_layers": 3}, "only one of them has"),
            ({"intermediate_size": 32}, "size mismatch"),
        ):
            other = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(self.base, **shape))
            shutil.rmtree("adapter")
            self.adapter(other)
            self.assertIn(message, refusal("--model", self.base))
        self.assertIn("--model: cannot load", refusal("model.name=./nowhere"))
        Path("adapter/adapter_model.safetensors").unlink()
        self.assertIn("holds no weights", refusal("--model", self.base))
