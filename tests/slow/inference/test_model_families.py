"""Every row of the table in docs/setup.md, on a tiny model with the family's own chat template.

CI also runs this module under the GPU install's transformers.
"""

import contextlib
import io
import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import load_file
from transformers import PreTrainedModel
from transformers.integrations import sdpa_attention
from transformers.utils.logging import disable_progress_bar

from tests.support import ROOT
from tests.support.family_checks import (
    embedded_gap,
    packed_gap,
    save_random_adapter,
    single_gpu_gap,
)
from tests.support.family_models import save_model, save_shape
from viveka.cli import main
from viveka.config import load_config
from viveka.inference.families import require_playable, require_trainable
from viveka.inference.weights import avoid_slow_attention, load_weights
from viveka.support.errors import InputError
from viveka.support.listening import free_port

PAGE = ROOT / "docs/setup.md"
WINDOW = {"sliding_window": 20}  # shorter than any episode here
BOTH_KINDS = WINDOW | {"head_dim": 16, "layer_types": ["sliding_attention", "full_attention"]}
CAPPED = {"final_logit_softcapping": 2.0}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
# By model type: the chat template, and whatever makes the family differ from Llama.
FAMILIES = {
    "llama": ("llama3_2", {}),
    "qwen2": ("qwen2_5", {}),
    "qwen3": ("qwen3", {"head_dim": 32}),
    "mistral": ("mistral", WINDOW),
    "gemma3_text": ("gemma3", BOTH_KINDS),
    "phi3": ("phi3", WINDOW),
    "olmo3": ("olmo3_instruct", BOTH_KINDS),
    "granite": ("qwen2_5", {"logits_scaling": 4.0, "attention_multiplier": 0.1}),
    "cohere": ("cohere", {"logit_scale": 0.25}),
    "qwen3_moe": ("qwen3", EXPERTS | {"num_experts": 4}),
    "mixtral": ("mistral", {"num_local_experts": 4}),
    "deepseek_v3": (
        "deepseekv3",
        EXPERTS
        | {"n_routed_experts": 4, "n_group": 1, "topk_group": 1, "first_k_dense_replace": 1}
        | {"num_key_value_heads": 4, "kv_lora_rank": 8, "q_lora_rank": 8},
    ),
    "gemma2": (
        "gemma3",
        BOTH_KINDS | CAPPED | {"attn_logit_softcapping": 0.5},
    ),
    "gpt_oss": ("gptoss", {"num_local_experts": 4}),
    "gemma4_text": (
        "gemma4",
        BOTH_KINDS | CAPPED | {"vocab_size_per_layer_input": 384, "hidden_size_per_layer_input": 8},
    ),
    "llama4_text": ("llama3_2", {"num_local_experts": 4}),
    "qwen3_5_text": ("qwen3_5_think", {"num_hidden_layers": 4}),
}
# The table's columns: their settings, what refuses a model there, and what measures it.
PATHS = (
    (["train.mode=async"], require_trainable, packed_gap),
    (["train.mode=single_gpu"], require_trainable, single_gpu_gap),
    ([], require_playable, embedded_gap),
)


def documented():
    """Each model type's three cells."""
    rows = re.findall(r"^\|[^|]+\| `(\w+)` \|(.+)\|$", PAGE.read_text(encoding="utf-8"), re.M)
    return {kind: [cell.strip() for cell in cells.split("|")] for kind, cells in rows}


class FamilyCase(unittest.TestCase):
    def setUp(self):
        disable_progress_bar()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, kind, save=save_model, **more):
        template, settings = FAMILIES[kind]
        save(self.folder / kind, kind, template, **settings | more)

    def config(self, kind, *overrides):
        sizes = ["episode.max_total_tokens=512", "server.max_sequences=2"]
        return load_config(None, [f"model.name={self.folder / kind}", *sizes, *overrides])


class TableTest(FamilyCase):
    def test_the_table_has_a_row_for_each_family(self):
        self.assertEqual(list(documented()), list(FAMILIES))

    def test_each_yes_matches_plain_transformers_and_peft(self):
        for kind, cells in documented().items():
            if "Yes" not in cells:
                continue
            self.save(kind)
            adapter = self.folder / f"{kind}-adapter"
            save_random_adapter(self.config(kind), adapter)
            for cell, (overrides, require, measure) in zip(cells, PATHS, strict=True):
                if cell == "Yes":
                    with self.subTest(kind=kind, path=measure.__name__):
                        require(config := self.config(kind, *overrides))
                        self.assertLess(measure(config, adapter), 1e-3)

    def test_each_refusal_gives_its_reason_with_no_weights_to_read(self):
        for kind, cells in documented().items():
            self.save(kind, save_shape)
            for cell, (overrides, require, _) in zip(cells, PATHS, strict=True):
                if cell.startswith("No: "):
                    reason = f"^model.name: .*{cell.removeprefix('No: ')}"
                    with self.subTest(kind=kind), self.assertRaisesRegex(InputError, reason):
                        require(self.config(kind, *overrides))


class RefusalTest(FamilyCase):
    def test_the_commands_refuse_gpt_oss_with_no_weights_to_read(self):
        self.save("gpt_oss", save_shape)
        model, out = self.folder / "gpt_oss", self.folder / "out"
        for command in (
            [
                "serve",
                f"model.name={model}",
                "server.engine=embedded",
                f"server.port={free_port()}",
            ],
            ["eval", f"--model={model}", "--split=dev", "--limit=2", f"--out={out}"],
            ["train", f"model.name={model}", f"train.output_dir={out}", "server.wait_seconds=1"],
        ):
            with (
                self.subTest(command[0]),
                mock.patch.dict("os.environ"),
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()) as said,
            ):
                self.assertEqual(main(command), 2)
                self.assertRegex(said.getvalue(), "attention sinks|write in channels")

    def test_long_rope_is_taken_only_up_to_where_it_switches(self):
        factors = {"short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
        rope = {"rope_type": "longrope", "rope_theta": 1e4, **factors}
        self.save("phi3", rope_parameters=rope, original_max_position_embeddings=512)
        save_random_adapter(self.config("phi3"), adapter := self.folder / "adapter")
        for overrides, require, measure in PATHS:
            self.assertLess(measure(self.config("phi3", *overrides), adapter), 1e-3)
            with self.assertRaisesRegex(InputError, "set episode.max_total_tokens=512"):
                require(self.config("phi3", *overrides, "episode.max_total_tokens=513"))


class TargetsTest(FamilyCase):
    def adapted(self, kind, *overrides):
        save_random_adapter(self.config(kind, *overrides), adapter := self.folder / "adapter")
        return {name.split(".")[-3] for name in load_file(adapter / "adapter_model.safetensors")}

    def test_chosen_layers_are_the_only_ones_adapted_on_every_path(self):
        self.save("llama")
        chosen = "train.lora_targets=v_proj,mlp.up_proj"
        self.assertEqual(self.adapted("llama", chosen), {"v_proj", "up_proj"})
        for overrides, _, measure in PATHS:
            config = self.config("llama", chosen, *overrides)
            self.assertLess(measure(config, self.folder / "adapter"), 1e-3)

    def test_a_mixture_is_adapted_in_its_attention_alone(self):
        self.save("qwen3_moe")
        self.assertEqual(self.adapted("qwen3_moe"), {"q_proj", "k_proj", "v_proj", "o_proj"})

    def test_layers_that_are_missing_or_cannot_be_served_are_refused(self):
        for kind, target, fault in (
            ("llama", "q_proj,vproj", "vproj matches no layer.*did you mean v_proj"),
            ("llama", "lm_head", "cannot apply LoRA to lm_head"),
            ("llama", "embed_tokens", "cannot apply LoRA to embed_tokens"),
            ("llama", "mlp", "cannot apply LoRA to mlp"),
            ("phi3", "q_proj", "q_proj matches no layer(?s:.*)qkv_proj"),
            ("mixtral", "gate", "cannot apply LoRA to gate"),
            ("deepseek_v3", "down_proj", "cannot apply LoRA to down_proj"),
        ):
            self.save(kind, save_shape)
            for mode in ("async", "single_gpu"):
                config = self.config(kind, f"train.lora_targets={target}", f"train.mode={mode}")
                with self.assertRaisesRegex(InputError, f"^train.lora_targets: .*{fault}"):
                    require_trainable(config)


class LoadingTest(FamilyCase):
    def test_no_kernel_is_fetched_and_cudnn_plans_no_attention(self):
        self.save("llama")
        torch.backends.cuda.enable_cudnn_sdp(True)
        # The request is what counts: without a GPU, transformers would fetch nothing anyway.
        with mock.patch.object(PreTrainedModel, "set_use_kernels") as set_use_kernels:
            load_weights(str(self.folder / "llama"), "float32")
        self.assertIs(set_use_kernels.call_args.args[0], False)
        self.assertFalse(torch.backends.cuda.cudnn_sdp_enabled())

    def test_on_a_gpu_transformers_passes_no_grouped_heads(self):
        self.save("llama")
        model, functional = load_weights(str(self.folder / "llama"), "float32"), torch.nn.functional
        attend = functional.scaled_dot_product_attention
        with (
            mock.patch.dict(vars(sdpa_attention)),
            mock.patch.object(functional, "scaled_dot_product_attention", wraps=attend) as called,
        ):
            for gpus, key_heads in ((0, 2), (1, 4)):
                with mock.patch("viveka.inference.hardware.gpu_count", return_value=gpus):
                    avoid_slow_attention()
                model(torch.tensor([[5, 6, 7]]))
                self.assertEqual(called.call_args.args[1].shape[1], key_heads)

    def test_missing_or_damaged_weights_are_bad_input(self):
        self.save("llama", save_shape)
        for _ in range(2):
            with self.assertRaisesRegex(InputError, "^model.name: cannot load"):
                load_weights(str(self.folder / "llama"), "float32")
            (self.folder / "llama/model.safetensors").write_bytes(b"cut short")
