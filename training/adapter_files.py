"""The trainer's LoRA weights, to and from a PEFT adapter's folder."""

from __future__ import annotations

from copy import copy
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import save

from ..config import Config
from ..inference.adapter_format import WEIGHTS, read_settings, read_weights
from ..inference.lora_targets import lora_targets
from ..storage.files import publishing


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


def check_adapter(folder: Path, rank: int, alpha: int) -> dict[str, Any]:
    """Its weights, after the checks that need no model. It raises as `load_adapter` does."""
    settings = read_settings(folder)
    if settings.use_rslora:
        raise ValueError("it is not a plain LoRA: it sets use_rslora")
    if (settings.r, settings.lora_alpha) != (rank, alpha):
        raise ValueError(
            f"it needs train.lora_r={settings.r} train.lora_alpha={settings.lora_alpha}"
        )
    return read_weights(folder, settings)


def load_adapter(model: Any, folder: Path) -> None:
    """Raises ValueError or OSError unless the folder holds just the weights that `model` trains."""
    weights = check_adapter(folder, model.active_peft_config.r, model.active_peft_config.lora_alpha)
    if _shapes(weights) != _shapes(_weights(model)):
        layers = ",".join(sorted({name.split(".")[-3] for name in weights}))
        raise ValueError(
            "it is not a LoRA on every linear layer of model.name that train.lora_targets selects; "
            f"its layers are {layers}"
        )
    set_peft_model_state_dict(model, weights)


def _weights(model: Any) -> dict[str, Any]:
    return dict(get_peft_model_state_dict(model, save_embedding_layers=False))


def _shapes(weights: dict[str, Any]) -> dict[str, Any]:
    return {name: tensor.shape for name, tensor in weights.items()}
