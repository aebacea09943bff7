"""The trainer's LoRA weights, to and from a PEFT adapter's folder."""

from __future__ import annotations

import json
from copy import copy
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ..config import Config
from ..serving.lora_targets import lora_targets
from .run_folder import publishing

WEIGHTS = "adapter_model.safetensors"
SETTINGS = "adapter_config.json"


def lora_config(config: Config) -> LoraConfig:
    return LoraConfig(
        task_type="CAUSAL_LM",
        r=config.train.lora_r,
        lora_alpha=config.train.lora_alpha,
        target_modules=lora_targets(config),
    )


def save_adapter(model: Any, folder: Path, durable: bool = True) -> None:
    with publishing(folder, durable) as draft:
        write_adapter(model, draft)


def write_adapter(model: Any, folder: Path) -> None:
    """PEFT's own method also writes a model card, and reports a full disk as another error."""
    settings = copy(model.active_peft_config)
    # A set's order differs between processes, and an evaluation knows an adapter by its hash.
    if isinstance(settings.target_modules, set):
        settings.target_modules = sorted(settings.target_modules)
    settings.save_pretrained(folder)
    (folder / WEIGHTS).write_bytes(save(_weights(model), {"format": "pt"}))


def check_adapter(folder: Path, rank: int, alpha: int) -> None:
    """What can be told without the model. It raises as `load_adapter` does."""
    settings = json.loads((folder / SETTINGS).read_bytes())
    if not isinstance(settings, dict) or settings.get("use_rslora"):
        raise ValueError("it is not a plain LoRA")
    if (theirs := (settings.get("r"), settings.get("lora_alpha"))) != (rank, alpha):
        raise ValueError("it needs train.lora_r={} train.lora_alpha={}".format(*theirs))


def load_adapter(model: Any, folder: Path) -> None:
    """Raises ValueError or OSError unless the folder holds just the weights that `model` trains."""
    check_adapter(folder, model.active_peft_config.r, model.active_peft_config.lora_alpha)
    try:
        weights = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise ValueError(f"{WEIGHTS}: {error}") from None
    if _shapes(weights) != _shapes(_weights(model)):
        raise ValueError("it is not a LoRA on every linear layer of model.name")
    set_peft_model_state_dict(model, weights)


def _weights(model: Any) -> dict[str, Any]:
    return dict(get_peft_model_state_dict(model, save_embedding_layers=False))


def _shapes(weights: dict[str, Any]) -> dict[str, Any]:
    return {name: tensor.shape for name, tensor in weights.items()}
