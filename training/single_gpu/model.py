"""The model, with Unsloth or without. Every call to Unsloth is in this file."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, set_seed

from ...config import Config
from ...errors import InputError
from ...serving.hardware import has_gpu, resolve_dtype
from ..warm_start import enable_gradient_checkpointing
from . import why_no_unsloth


def load_model(config: Config) -> Any:
    """The base model with a new adapter on every linear layer but the head."""
    dtype = getattr(torch, resolve_dtype(config))
    try:
        model = (_plain if why_no_unsloth() else _with_unsloth)(config, dtype)
    except torch.OutOfMemoryError:
        raise
    except (OSError, ValueError, RuntimeError) as error:  # the last is Unsloth's word for these
        raise InputError(f"model.name: cannot load {config.model.name}: {error}") from None
    shape = model.config.get_text_config()
    if set(getattr(shape, "layer_types", None) or []) - {"full_attention"}:
        raise InputError(
            "model.name: train.mode=single_gpu takes models with full attention in every layer, "
            f"such as Llama and Qwen2.5; {config.model.name} needs train.mode=async"
        )
    return model


def describe(model: Any) -> str:
    weights = "a 4-bit base" if getattr(model, "is_loaded_in_4bit", False) else "the whole base"
    if reason := why_no_unsloth():
        return f"with {weights}, on plain transformers and PEFT. Unsloth is not used: {reason}"
    return f"with {weights}, on Unsloth"


def _with_unsloth(config: Config, dtype: torch.dtype) -> Any:
    from unsloth import FastLanguageModel

    checkpointing = "unsloth" if config.train.gradient_checkpointing else False
    # Its tokenizer is dropped: Unsloth edits chat templates, and evaluation uses the model's own.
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
        r=config.train.lora_r,
        lora_alpha=config.train.lora_alpha,
        use_gradient_checkpointing=checkpointing,
        random_state=config.train.seed,
    )


def _plain(config: Config, dtype: torch.dtype) -> Any:
    in_4_bits = None
    if has_gpu() and importlib.util.find_spec("bitsandbytes"):
        in_4_bits = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=dtype,
        )
    model = AutoModelForCausalLM.from_pretrained(
        config.model.name,
        dtype=dtype,
        device_map="cuda" if has_gpu() else "cpu",
        quantization_config=in_4_bits,
    )
    if config.train.gradient_checkpointing:
        enable_gradient_checkpointing(model)
    set_seed(config.train.seed)
    settings = LoraConfig(
        task_type="CAUSAL_LM",
        r=config.train.lora_r,
        lora_alpha=config.train.lora_alpha,
        target_modules="all-linear",
    )
    return get_peft_model(model, settings)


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
