"""A base model with an adapter's change added into its weights, so that it needs no PEFT."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel, get_peft_model_state_dict, load_peft_weights
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from .. import __version__
from ..config import Config, default_config
from ..inference.adapter_format import SETTINGS
from ..inference.weights import load_weights, loading
from ..policies.local_model import model_explained
from ..storage.files import write_json
from ..support.errors import InputError, VivekaError
from ..support.terminal import one_line
from ..support.user_files import read_documents
from .rows import FORMAT

ORIGIN = "viveka_export.json"
TOLERANCE = 1e-3  # of the logits' size; rounding in float32 stays far below it


def write_merged_model(adapter: Path, model: str | None, folder: Path, config: Config) -> str:
    """Returns the base model's name."""
    base = _base_name(adapter, model, config)
    disable_progress_bar()
    with model_explained(f"Give the base model of {adapter} as --model."):
        with loading(base):
            tokenizer = AutoTokenizer.from_pretrained(base)
            is_quantised = hasattr(AutoConfig.from_pretrained(base), "quantization_config")
        if is_quantised:
            raise InputError(f"--model: {base} is quantised; give the model that it was made from")
        # Much of a small change would be lost in adding it to 16-bit weights.
        weights = load_weights(base, torch.float32)
    merged = _merged(_adapted(weights, adapter, base), adapter)
    dtype = "float32" if config.model.dtype == "auto" else config.model.dtype
    try:
        merged.to(getattr(torch, dtype)).save_pretrained(folder)
    except SafetensorError as error:  # its word for a full disk
        raise OSError(str(error)) from None
    tokenizer.save_pretrained(folder)
    origin = {"version": __version__, "base": base, "adapter": str(adapter), "dtype": dtype}
    write_json(folder / ORIGIN, {"format": FORMAT, **origin})
    return base


def _base_name(adapter: Path, model: str | None, config: Config) -> str:
    if not (adapter / SETTINGS).is_file():
        raise InputError(f"--adapter: {adapter} has no {SETTINGS}")
    if not any(adapter.glob("adapter_model.*")):  # or PEFT would look for them on the Hub
        raise InputError(f"--adapter: {adapter} holds no weights")
    (settings,) = read_documents(adapter / SETTINGS)
    # For Megatron's layers, PEFT imports whatever module the adapter's settings name.
    is_lora = isinstance(settings, dict) and settings.get("peft_type") == "LORA"
    if not is_lora or settings.get("megatron_config"):
        raise InputError(f"--adapter: {adapter} is not a LoRA for a transformers model")
    if model is None and config.model.name != default_config().model.name:
        model = config.model.name
    if name := model or settings.get("base_model_name_or_path"):
        return str(name)
    raise InputError(f"--adapter: {adapter} does not name its base model; give it as --model")


def _adapted(model: Any, adapter: Path, base: str) -> Any:
    unfit = f"--adapter: {adapter} cannot be loaded on {base}"
    try:
        with warnings.catch_warnings(action="ignore"):  # whatever matters is checked here
            adapted = PeftModel.from_pretrained(model, str(adapter), torch_device="cpu")
            taken = get_peft_model_state_dict(adapted, save_embedding_layers=False)
        stored = load_peft_weights(str(adapter), device="cpu")
    except (OSError, ValueError, TypeError, LookupError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{unfit}: {one_line(str(error))}") from None
    # PEFT passes over a layer that only one of the two has.
    if odd := {name for name in stored.keys() ^ taken.keys() if ".lora_" in name}:
        raise InputError(f"{unfit}: only one of them has {min(odd)}")
    return adapted.eval()


@torch.no_grad()
def _merged(adapted: Any, adapter: Path) -> Any:
    """Checked, since merging into a layer that shares its weights changes the other layer too."""
    ids = torch.arange(16)[None]
    before = adapted(input_ids=ids).logits
    if not before.isfinite().all():
        raise InputError(f"--adapter: with {adapter}, the model's output is not finite")
    merged = adapted.merge_and_unload()
    gap = float((merged(input_ids=ids).logits - before).norm() / before.norm())
    if not gap <= TOLERANCE:
        raise VivekaError(
            f"merging {adapter} changes the model's logits by {gap:.1%}, so nothing was written; "
            "keep using it as an adapter"
        )
    return merged
