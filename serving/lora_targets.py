"""Which of a model's layers LoRA adapts."""

from __future__ import annotations

from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from ..config import Config
from ..errors import InputError, suggestion
from .weights import load_skeleton

EVERY_LINEAR_LAYER = "all-linear"


def lora_targets(config: Config) -> str | list[str]:
    """`train.lora_targets` as PEFT's `target_modules`. It selects only what a server can apply."""
    model, wanted = load_skeleton(config.model.name), config.train.lora_targets
    layers = list(linear_layers(model))
    for target in wanted:
        _require_linear(target, layers, model)
    if not _has_fused_experts(model):
        return list(wanted) or EVERY_LINEAR_LAYER
    # PEFT extends a short name to the experts' tensors, in a layout that vLLM rejects.
    return [name for name in layers if not wanted or any(_selects(t, name) for t in wanted)]


def linear_layers(model: Any) -> dict[str, nn.Module]:
    """By name, without the head."""
    return {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear | Conv1D) and module is not model.get_output_embeddings()
    }


def _require_linear(target: str, layers: list[str], model: Any) -> None:
    selected = {name for name, _ in model.named_modules() if name and _selects(target, name)}
    if selected and selected <= set(layers):
        return
    choices = list(dict.fromkeys(name.rpartition(".")[2] for name in layers))
    if selected:
        fault = f"{target} cannot be adapted: a server applies LoRA only to the inner linear layers"
    else:
        fault = f"{target} matches no layer of {model.name_or_path}{suggestion(target, choices)}"
    raise InputError(f"train.lora_targets: {fault}\nIts linear layers are {', '.join(choices)}")


def _selects(target: str, name: str) -> bool:
    return f".{name}".endswith(f".{target}")


def _has_fused_experts(model: Any) -> bool:
    return any("experts" in name and p.ndim == 3 for name, p in model.named_parameters())
