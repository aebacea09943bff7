"""Which of a model's layers LoRA adapts."""

from __future__ import annotations

from copy import deepcopy
from functools import lru_cache
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from ..config import Config
from ..support.errors import InputError, suggestion
from .weights import load_skeleton

EVERY_LINEAR_LAYER = "all-linear"


def lora_targets(config: Config) -> str | list[str]:
    """`train.lora_targets` as PEFT's `target_modules`. It selects only what a server can apply."""
    model, wanted = load_skeleton(config.model.name), config.train.lora_targets
    layers = _adaptable(model)
    for target in wanted:
        _require_among(layers, target, model)
    if not wanted and _mixture_blocks(model):
        wanted = tuple(_short_names(layers))
    _require_plain_lora(model, wanted)
    return list(wanted) or EVERY_LINEAR_LAYER


def linear_layers(model: Any) -> dict[str, nn.Module]:
    """By name, without the head."""
    return {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear | Conv1D) and module is not model.get_output_embeddings()
    }


def _adaptable(model: Any) -> list[str]:
    """Of a mixture of experts, only the attention layers.

    PEFT takes the name of any feed-forward layer to mean the experts' stacked tensors too, and
    saves their adapter in a layout that vLLM rejects.
    """
    blocks, layers = _mixture_blocks(model), linear_layers(model)
    taken = _short_names([name for name in layers if not blocks.isdisjoint(name.split("."))])
    return [name for name in layers if name.rpartition(".")[2] not in taken]


def _mixture_blocks(model: Any) -> set[str]:
    paths = (name.split(".") for name, _ in model.named_modules())
    return {path[-2] for path in paths if path[-1] == "experts"}


def _require_among(layers: list[str], target: str, model: Any) -> None:
    selected = {name for name, _ in model.named_modules() if f".{name}".endswith(f".{target}")}
    if selected and selected <= set(layers):
        return
    choices = _short_names(layers)
    if selected:
        fault = f"a server cannot apply LoRA to {target}"
    else:
        fault = f"{target} matches no layer of {model.name_or_path}{suggestion(target, choices)}"
    raise InputError(f"train.lora_targets: {fault}\nChoose among {', '.join(choices)}")


@lru_cache(maxsize=1)
def _require_plain_lora(skeleton: Any, wanted: tuple[str, ...]) -> None:
    """Lets PEFT try, since it has rules of its own for some families."""
    from peft import LoraConfig, get_peft_model  # vLLM's environment may lack it

    settings = LoraConfig(target_modules=list(wanted) or EVERY_LINEAR_LAYER)
    try:
        trial = get_peft_model(deepcopy(skeleton), settings, low_cpu_mem_usage=True)
    except ValueError as error:
        raise InputError(f"train.lora_targets: PEFT refuses these layers: {error}") from None
    if tensors := trial.active_peft_config.target_parameters:
        raise InputError(
            f"train.lora_targets: PEFT would also adapt {', '.join(sorted(tensors))}, which a "
            "server cannot apply; name only attention layers"
        )


def _short_names(layers: list[str]) -> list[str]:
    return list(dict.fromkeys(name.rpartition(".")[2] for name in layers))
