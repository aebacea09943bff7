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
from torch import Tensor, nn

from ...support.errors import InputError
from ..adapter_format import PREFIX, adapts, read_settings, read_weights
from ..lora_targets import linear_layers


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
        layers = linear_layers(model).items()
        self._layers = {name: layer for name, layer in layers if isinstance(layer, nn.Linear)}
        for layer in self._layers.values():
            layer.register_forward_hook(self._add_terms)

    def read(self, folder: Path) -> Adapter:
        """Load what PEFT saved. Raises FileNotFoundError, or InputError if it cannot be served."""
        try:
            return Adapter(folder, self._factors(folder))
        except ValueError as error:
            raise InputError(f"{folder}: {error}") from None

    def _factors(self, folder: Path) -> dict[nn.Module, tuple[Tensor, Tensor]]:
        settings = read_settings(folder)
        if (rank := settings.r) > self._max_rank:
            raise ValueError(f"rank {rank} is outside 1 to {self._max_rank}")
        scale = settings.lora_alpha / (math.sqrt(rank) if settings.use_rslora else rank)
        weights = read_weights(folder, settings)

        factors: dict[nn.Module, tuple[Tensor, Tensor]] = {}
        for name, layer in self._layers.items():
            if not adapts(settings, name):
                continue
            down = weights.pop(f"{PREFIX}{name}.lora_A.weight", None)
            up = weights.pop(f"{PREFIX}{name}.lora_B.weight", None)
            if down is None or up is None:
                raise ValueError(f"it lacks the weights for {name}, which its settings include")
            if (down.shape, up.shape) != ((rank, layer.in_features), (layer.out_features, rank)):
                raise ValueError(f"{name} does not fit the served model")
            # Copied, so that nothing depends on the file once this returns.
            factors[layer] = (
                down.T.to(self._activations, copy=True).contiguous(),
                (up.T.float() * scale).to(self._activations).contiguous(),
            )
        if weights or not factors:
            raise ValueError(f"cannot apply {min(weights, default='an empty adapter')}")
        return factors

    def _add_terms(self, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        for adapter, rows in self.spans:
            if factors := adapter.factors.get(layer):
                # A shared expert gets its rows without the batch's dimension.
                given, result = inputs[0].flatten(0, -2), output.view(-1, output.shape[-1])
                result[rows].addmm_(torch.mm(given[rows], factors[0]), factors[1])
