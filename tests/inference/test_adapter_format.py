"""An adapter from another tool plays as it does under PEFT, or is refused."""

import json
import tempfile
import unittest
import warnings
from pathlib import Path

import torch
from peft import PeftModel

from tests.support.family_models import save_model
from tests.support.server_contract import random_adapter
from viveka.inference.embedded.adapters import AdapterRouter
from viveka.inference.weights import load_weights
from viveka.policies.local_model import require_plain_adapter
from viveka.support.errors import InputError
from viveka.training.adapter_files import check_adapter


class ForeignAdapterTest(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore"))
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.base, self.folder = str(folder / "model"), folder / "adapter"
        save_model(self.base, "llama", "smollm2")
        random_adapter(self.base, self.folder, seed=0, target_modules=["q_proj", "v_proj"])
        self.saved = json.loads((self.folder / "adapter_config.json").read_text())
        self.model = load_weights(self.base, "float32")
        self.router = AdapterRouter(self.model, max_rank=16)

    def edit(self, **changes):
        (self.folder / "adapter_config.json").write_text(json.dumps(self.saved | changes))

    @torch.no_grad()
    def test_what_is_taken_plays_as_under_peft(self):
        ids = torch.arange(5, 15)[None]
        for changes in (
            {"lora_alpha": 0.5},
            {"lora_alpha": -8, "use_rslora": True},
            {"target_modules": r".*\.[qv]_proj"},
            {"target_modules": "all-linear", "exclude_modules": r".*(mlp.*|[ko]_proj)"},
            {"init_lora_weights": "gaussian", "lora_dropout": 0.5, "fan_in_fan_out": True},
            {"bias": "all", "another_tools_note": 1},
        ):
            with self.subTest(changes):
                self.edit(**changes)
                self.router.spans = [(self.router.read(self.folder), slice(None))]
                peft = PeftModel.from_pretrained(load_weights(self.base, "float32"), self.folder)
                torch.testing.assert_close(
                    self.model(ids).logits, peft(ids).logits, atol=1e-4, rtol=0
                )

    def assert_refused_everywhere(self, fault):
        self.assertRaisesRegex(InputError, fault, self.router.read, self.folder)
        self.assertRaisesRegex(
            InputError, f"--adapter.*{fault}", require_plain_adapter, self.folder
        )
        self.assertRaisesRegex(ValueError, fault, check_adapter, self.folder, 4, 8)

    def test_settings_that_would_play_otherwise_are_refused_before_the_model_loads(self):
        for fault, changes in {
            "lora_alpha is 0": {"lora_alpha": 0},
            "lora_alpha is nan": {"lora_alpha": float("nan")},
            "lora_alpha is '8'": {"lora_alpha": "8"},
            "r is None": {"r": None},
            "init_lora_weights=pissa": {"init_lora_weights": "pissa_niter_4"},
            "init_lora_weights=olora": {"init_lora_weights": "olora"},
            "use_dora": {"use_dora": True},
            "alpha_pattern": {"alpha_pattern": {"q_proj": 1}},
            "layer_replication": {"layer_replication": [[0, 2], [1, 2]]},
            "modules_to_save": {"modules_to_save": ["norm"]},
            "leave out .*v_proj": {"target_modules": ["q_proj"]},
            "leave out .*layers.1": {"layers_to_transform": [0]},
            "leave out .*q_proj": {"exclude_modules": ["q_proj"]},
            "no target_modules": {"target_modules": None},
            "which layers": {"target_modules": "("},
            "not a plain LoRA": {"peft_type": "IA3"},
            "not a plain LoRA.*AdaLora": {"peft_type": "ADALORA", "total_step": 9},
            "not a readable adapter": {"peft_type": "UNHEARD_OF"},
        }.items():
            with self.subTest(fault):
                self.edit(**changes)
                self.assert_refused_everywhere(fault)

    def test_weights_that_are_missing_damaged_or_pickled_are_refused(self):
        self.edit(target_modules=["q_proj", "k_proj", "v_proj"])
        self.assertRaisesRegex(InputError, "lacks .*k_proj", self.router.read, self.folder)
        weights = self.folder / "adapter_model.safetensors"
        weights.write_bytes(b"cut short")
        self.assert_refused_everywhere("not a readable adapter")
        weights.rename(weights.with_suffix(".bin"))
        self.assert_refused_everywhere("pickle")
