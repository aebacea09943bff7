"""A model of Qwen2.5's shape with random weights, and the plain way to compute with it."""

from __future__ import annotations

import gc
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import get_peft_model
from torch import Tensor
from transformers import AutoModelForCausalLM, Qwen2Config

from ..config import Config, default_config
from ..inference.hardware import device_name, has_bfloat16, has_gpu
from ..inference.weights import load_weights
from ..training.adapter_files import lora_config
from ..training.memory import ModelShape
from ..training.warm_start import enable_gradient_checkpointing
from .findings import REPORT, Figure, Finding
from .stand_in import stand_in_tokenizer
from .workbench import Workbench

# Like Qwen2.5's, they add over a thousand to every attention score. The softmax takes that away
# again, unless the scores were rounded to 16 bits first.
QUERY_BIAS, KEY_BIAS = 64, 256
FLOAT32_GAP = 5e-3  # a gap is the mean difference between two log-probabilities of the same tokens
_ROUNDING_FACTOR = 2.5


def random_model(bench: Workbench, *overrides: str) -> Config:
    """The default settings, with the model as `model.name`."""
    return bench.config(bench.made("random", partial(_save, bench.shape)), *overrides)


def _save(shape: ModelShape, folder: Path) -> None:
    tokenizer = stand_in_tokenizer(default_config())
    settings = {
        "vocab_size": shape.vocabulary,
        "hidden_size": shape.width,
        "intermediate_size": shape.feed_forward,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
        "num_key_value_heads": shape.key_heads,
        "tie_word_embeddings": shape.is_tied,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
        "eos_token_id": tokenizer.eos_token_id,
        # Large enough that attention is selective, and a token's probability depends on it.
        "initializer_range": 1.3 * shape.width**-0.5,
    }
    torch.manual_seed(0)
    with torch.device(device_name()), torch.no_grad():
        model = AutoModelForCausalLM.from_config(Qwen2Config.from_dict(settings), dtype="bfloat16")
        # In each head, the two features that position turns the least hold nothing but the bias.
        half = shape.head_width // 2
        pairs, biased = slice(half - 1, None, half), slice(half - 1, None, shape.head_width)
        for layer in model.model.layers:
            attention = layer.self_attn
            for linear, bias in ((attention.q_proj, QUERY_BIAS), (attention.k_proj, KEY_BIAS)):
                linear.weight[pairs], linear.bias[biased] = 0, bias
            # Or a deep random model is chaotic, and magnifies rounding without bound.
            attention.o_proj.weight.div_(shape.layers)
            layer.mlp.down_proj.weight.div_(
                shape.layers * (shape.feed_forward / shape.width) ** 0.5
            )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def sixteen_bit_types() -> list[str]:
    return ["float16"] if has_gpu() and not has_bfloat16() else ["bfloat16", "float16"]


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def load_plain(config: Config, dtype: str) -> Any:
    free_memory()
    return load_weights(config.model.name, dtype, device_map=device_name())


def load_for_training(config: Config, dtype: str) -> Any:
    model = load_plain(config, dtype)
    enable_gradient_checkpointing(model)
    torch.manual_seed(0)
    return get_peft_model(model, lora_config(config)).train()


def autocast(model: Any) -> torch.autocast:
    return torch.autocast(model.device.type, model.dtype, enabled=model.dtype != torch.float32)


def plain_logprobs(model: Any, ids: Sequence[int], scored: Sequence[int]) -> Tensor:
    """Of the ids at the `scored` positions, by transformers' own pass over one episode."""
    tokens, positions = (torch.tensor(values, device=model.device) for values in (ids, scored))
    with autocast(model):
        logits = model(input_ids=tokens[None], logits_to_keep=positions - 1, use_cache=False).logits
    logprobs: Tensor = logits[0].float().log_softmax(-1)
    return logprobs.gather(1, tokens[positions, None])[:, 0]


def mean_gap(first: Tensor, second: Tensor) -> float:
    return (first - second).abs().mean().item()


def rounding_limit(plain_error: float, largest: float = 0.2) -> float:
    """How far a 16-bit result may be from float32's, given how far transformers' own pass is."""
    return min(_ROUNDING_FACTOR * plain_error, largest)


def check_loading(bench: Workbench) -> Finding:
    config, dtype = random_model(bench), sixteen_bit_types()[0]
    started = time.monotonic()
    model = load_for_training(config, dtype)
    seconds = time.monotonic() - started
    plain_logprobs(model, range(64), range(1, 64)).mean().backward()
    gradients = [weight.grad for weight in model.parameters() if weight.requires_grad]
    faulty = sum(grad is None or not grad.isfinite().all() for grad in gradients)
    figures = [
        Figure("seconds to load", seconds),
        Figure("asks the Hub for kernels", int(bool(getattr(model, "use_kernels", False))), 0),
        Figure("gradients that are missing or not finite", faulty, 0),
    ]
    size = f"{bench.shape.parameters / 1e6:,.0f}M parameters"
    return Finding.of(figures, f"a random model of {size} loads and trains in {dtype}", REPORT)
