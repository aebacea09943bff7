"""Reads a PEFT adapter's folder, provided that PEFT would treat it as a plain LoRA."""

from __future__ import annotations

import math
import re
from copy import copy
from dataclasses import fields
from pathlib import Path

from peft import LoraConfig
from peft.tuners.tuners_utils import check_target_module_exists
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from .lora_targets import EVERY_LINEAR_LAYER

WEIGHTS = "adapter_model.safetensors"
SETTINGS = "adapter_config.json"
PREFIX = "base_model.model."

# Any other setting must be at its default, so one that a later PEFT adds is refused too.
_APPLIED = {"r", "lora_alpha", "use_rslora", "init_lora_weights"}
_SELECTING = {"target_modules", "exclude_modules", "layers_to_transform", "layers_pattern"}
_OF_NO_EFFECT = {
    *("task_type", "auto_mapping", "peft_version", "base_model_name_or_path", "revision"),
    *("inference_mode", "lora_dropout", "fan_in_fan_out", "eva_config", "ensure_weight_tying"),
    *("megatron_core", "qalora_group_size", "bias"),  # trained biases are refused as weights
}
# PiSSA, OLoRA, LoftQ and their like also change the base weights each time PEFT loads them.
_PLAIN_STARTS = (True, False, "gaussian", "orthogonal", "eva")


def read_settings(folder: Path) -> LoraConfig:
    """Raises FileNotFoundError, or ValueError with the reason."""
    if not (folder / SETTINGS).is_file():  # or PEFT would look for it on the Hub
        raise FileNotFoundError(f"no adapter found in {folder}")
    try:
        settings = LoraConfig.from_pretrained(str(folder))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ValueError(f"it is not a readable adapter: {SETTINGS}: {error}") from None
    if type(settings) is not LoraConfig:
        raise ValueError(f"it is not a plain LoRA: it holds a {type(settings).__name__}")
    if unusual := _unusual(settings):
        raise ValueError(f"it is not a plain LoRA: it sets {', '.join(unusual)}")
    if type(settings.r) is not int or settings.r < 1:
        raise ValueError(f"its r is {settings.r!r}, and not a whole number above 0")
    alpha = settings.lora_alpha
    if not isinstance(alpha, int | float) or not math.isfinite(alpha):
        raise ValueError(f"its lora_alpha is {alpha!r}, and not a number")
    if not alpha:
        raise ValueError("its lora_alpha is 0, so it would play as the base model")
    if not settings.target_modules:
        raise ValueError("it names no target_modules")
    return settings


def read_weights(folder: Path, settings: LoraConfig) -> dict[str, Tensor]:
    """Raises OSError, or ValueError with the reason."""
    if not (folder / WEIGHTS).exists() and (folder / "adapter_model.bin").exists():
        raise ValueError(f"its weights are a pickle; save them again with PEFT, as {WEIGHTS}")
    try:
        weights = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise ValueError(f"it is not a readable adapter: {WEIGHTS}: {error}") from None
    for name in sorted(weights):
        factor = re.fullmatch(rf"{re.escape(PREFIX)}(.+)\.lora_[AB]\.weight", name)
        if not factor:
            raise ValueError(f"cannot apply {name}")
        if not adapts(settings, factor[1]):
            raise ValueError(f"its settings leave out {factor[1]}, so PEFT would drop its weights")
    return weights


def adapts(settings: LoraConfig, layer: str) -> bool:
    """Whether PEFT would put the adapter on this linear layer."""
    if settings.target_modules == EVERY_LINEAR_LAYER:
        settings = copy(settings)
        settings.target_modules = [layer]
    try:
        return bool(check_target_module_exists(settings, layer))
    except (re.error, TypeError) as error:
        raise ValueError(f"cannot tell which layers it adapts: {error}") from None


def _unusual(settings: LoraConfig) -> list[str]:
    plain = LoraConfig()
    names = {field.name for field in fields(plain)} - _APPLIED - _SELECTING - _OF_NO_EFFECT
    unusual = [
        n
        for n in sorted(names)
        if getattr(settings, n) and getattr(settings, n) != getattr(plain, n)
    ]
    if settings.init_lora_weights not in _PLAIN_STARTS:
        unusual.append(f"init_lora_weights={settings.init_lora_weights}")
    return unusual
