"""LoRA adapters for the embedded server: several at once, each on its own rows of a batch.

PEFT can mix adapters in a batch too, but it picks them by sequence, and a step here is one
packed row of tokens.
"""

from __future__ import annotations

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import InputError

_UNSUPPORTED_OPTIONS = ("use_dora", "rank_pattern", "alpha_pattern", "alora_invocation_tokens")


@dataclass(frozen=True, eq=False)
class Adapter:
    folder: Path
    # For each layer, (down, up) such that the layer's output gains input @ down @ up.
    factors: Mapping[nn.Module, tuple[Tensor, Tensor]]
    # The cache is keyed on this and never on the name, which a later run may use again.
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)


class AdapterRouter:
    """Adds each adapter's term to the rows that `spans` gives it."""

    def __init__(self, model: Any, max_rank: int) -> None:
        self.spans: list[tuple[Adapter, slice]] = []
        self._max_rank = max_rank
        # For its type and device. A quantised layer's own weights are bytes.
        self._activations: Tensor = model.get_input_embeddings().weight
        self._layers = {
            f"base_model.model.{name}": module
            for name, module in model.named_modules()
            if isinstance(module, nn.Linear) and name != "lm_head"
        }
        for layer in self._layers.values():
            layer.register_forward_hook(self._add_terms)

    def read(self, folder: Path) -> Adapter:
        """Load what PEFT saved. Raises FileNotFoundError, or InputError if it cannot be served."""
        if not (folder / "adapter_config.json").is_file():
            raise FileNotFoundError(f"no adapter found in {folder}")
        try:
            settings = LoraConfig.from_pretrained(str(folder))
            tensors = load_file(folder / "adapter_model.safetensors")
        except (ValueError, TypeError, KeyError, SafetensorError) as error:
            raise InputError(f"{folder} is not a readable adapter: {error}") from None
        if not isinstance(settings, LoraConfig) or any(
            getattr(settings, option) for option in _UNSUPPORTED_OPTIONS
        ):
            raise InputError(f"{folder}: only plain LoRA with one rank and alpha can be served")
        rank = settings.r
        if not 0 < rank <= self._max_rank:
            raise InputError(f"{folder}: rank {rank} is outside 1 to {self._max_rank}")
        scale = settings.lora_alpha / (math.sqrt(rank) if settings.use_rslora else rank)

        factors: dict[nn.Module, tuple[Tensor, Tensor]] = {}
        for name, layer in self._layers.items():
            down = tensors.pop(f"{name}.lora_A.weight", None)
            up = tensors.pop(f"{name}.lora_B.weight", None)
            if down is None and up is None:
                continue
            if (
                down is None
                or up is None
                or (down.shape, up.shape) != ((rank, layer.in_features), (layer.out_features, rank))
            ):
                raise InputError(f"{folder}: {name} does not fit the served model")
            # Copied, so that nothing depends on the file once this returns.
            factors[layer] = (
                down.T.to(self._activations, copy=True).contiguous(),
                (up.T.float() * scale).to(self._activations).contiguous(),
            )
        if tensors or not factors:
            raise InputError(f"{folder}: cannot apply {min(tensors, default='an empty adapter')}")
        return Adapter(folder, factors)

    def _add_terms(self, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        for adapter, rows in self.spans:
            if factors := adapter.factors.get(layer):
                output[0, rows].addmm_(torch.mm(inputs[0][0, rows], factors[0]), factors[1])
