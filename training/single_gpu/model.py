"""The model, with Unsloth or without. Every call to Unsloth is in this file."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import BitsAndBytesConfig, set_seed

from ...config import Config
from ...inference.families import require_packable, require_trainable
from ...inference.hardware import has_gpu, resolve_dtype
from ...inference.weights import avoid_slow_attention, load_skeleton, load_weights, loading
from ...support.errors import InputError, VivekaError
from ..adapter_files import lora_config
from ..tree_attention import Tree
from ..warm_start import enable_gradient_checkpointing
from . import why_no_unsloth
from .attention import accept_trees, unsloth_attention

# Unsloth's own passes for these hand a tree down to the attention. Its others may drop it.
_UNSLOTH_TAKES_TREES = ("llama", "mistral", "qwen2", "qwen3")


def load_model(config: Config) -> Any:
    """The base model with a new adapter."""
    require_trainable(config)
    load = _plain if why_no_unsloth() else _with_unsloth
    return load(config, getattr(torch, resolve_dtype(config)), lora_config(config))


def describe(model: Any) -> str:
    weights = "a 4-bit base" if getattr(model, "is_loaded_in_4bit", False) else "the whole base"
    if reason := why_no_unsloth():
        return f"with {weights}, on plain transformers and PEFT. Unsloth is not used: {reason}"
    return f"with {weights}, on Unsloth"


def why_no_sharing(config: Config) -> str | None:
    """Why each episode needs a pass of its own, if it does."""
    model = load_skeleton(config.model.name)
    if why_no_unsloth():
        with suppress(InputError):
            require_packable(config)
            if model._supports_sdpa:
                return None
        return "this model's attention cannot be replaced"
    shape = model.config
    if shape.model_type not in _UNSLOTH_TAKES_TREES:
        return f"under Unsloth, only {', '.join(_UNSLOTH_TAKES_TREES)} models can share one"
    if (getattr(shape, "sliding_window", None) or math.inf) < config.episode.max_total_tokens:
        return "Unsloth would leave out this model's sliding window"
    if shape.rope_parameters["rope_type"] == "longrope":
        return "Unsloth would choose this model's position encoding by the row's length"
    return None


def hidden_states(model: Any, ids: Tensor, tree: Tree | None) -> Tensor:
    """The last layer's, for a row of several episodes or, with no tree, for one episode."""
    layout: dict[str, Any] = {}
    if tree:
        layout = {"prefix_seg_info": tree, "position_ids": tree.depth[None]}  # Unsloth's name
        if why_no_unsloth():  # or transformers would build a square mask, which nothing reads
            layout["attention_mask"] = ids.new_ones(1, 1, 1, 1, dtype=torch.bool)
    with autocast(model):
        output = model.get_base_model().base_model(input_ids=ids[None], use_cache=False, **layout)
    if tree and not tree.was_used:
        raise VivekaError(
            "this model's attention ignored the layout of a row, so its episodes saw each other; "
            "set train.row_tokens=1, which gives each episode a pass of its own"
        )
    states: Tensor = output.last_hidden_state[0]
    return states


def fewest_rows() -> int:
    """In a batch that is decoded. Unsloth keeps a lone row's attention scores in 16 bits."""
    return 1 if why_no_unsloth() else 2


def _with_unsloth(config: Config, dtype: torch.dtype, lora: LoraConfig) -> Any:
    from unsloth import FastLanguageModel
    from unsloth.models import llama
    from unsloth.utils import attention_dispatch

    avoid_slow_attention()
    llama.scaled_dot_product_attention = decoding_attention  # Qwen2 and Mistral decode there too
    attention_dispatch._flex_shared_prefix_attention = unsloth_attention
    checkpointing = "unsloth" if config.train.gradient_checkpointing else False
    targets = lora.target_modules
    with loading(config.model.name):
        # Not its tokenizer: Unsloth edits chat templates, and evaluation uses the model's own.
        model, _ = FastLanguageModel.from_pretrained(
            model_name=config.model.name,
            # Or it would load a copy of its own, and name that as the adapter's base.
            use_exact_model_name=True,
            max_seq_length=config.episode.max_total_tokens,
            dtype=dtype,
            load_in_4bit=True,
            offload_embedding=False,
            use_gradient_checkpointing=checkpointing,
        )
        return FastLanguageModel.get_peft_model(
            model,
            r=lora.r,
            lora_alpha=lora.lora_alpha,
            target_modules=sorted(targets) if isinstance(targets, set) else targets,
            target_parameters=[],  # or it would add a mixture's experts
            use_gradient_checkpointing=checkpointing,
            random_state=config.train.seed,
        )


def decoding_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None, **_: Any
) -> Tensor:
    """Takes the place of Unsloth's attention for one new token a row.

    Its `enable_gqa` with a mask leaves a T4 only the kernel that copies the whole cache for each
    query head, in float32. Passed as several queries of one key head, nothing is copied.
    """
    grouped = query.reshape(*key.shape[:2], -1, query.shape[-1])
    return scaled_dot_product_attention(grouped, key, value, attn_mask).reshape(query.shape)


def _plain(config: Config, dtype: torch.dtype, lora: LoraConfig) -> Any:
    in_4_bits = None
    if has_gpu() and importlib.util.find_spec("bitsandbytes"):
        in_4_bits = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=dtype,
        )
    model = load_weights(
        config.model.name,
        dtype,
        device_map="cuda" if has_gpu() else "cpu",
        quantization_config=in_4_bits,
    )
    if config.train.gradient_checkpointing:
        enable_gradient_checkpointing(model)
    if not why_no_sharing(config):
        accept_trees(model)
    set_seed(config.train.seed)
    return get_peft_model(model, lora)


def set_training(model: Any) -> None:
    getattr(model, "for_training", model.train)()


@contextmanager
def set_for_sampling(model: Any) -> Iterator[None]:
    getattr(model, "for_inference", model.eval)()
    try:
        yield
    finally:
        set_training(model)


def autocast(model: Any) -> torch.autocast:
    dtype = model.get_output_embeddings().weight.dtype
    return torch.autocast(model.device.type, dtype, enabled=dtype != torch.float32)
