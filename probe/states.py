"""The hidden state of each input's last token, in every layer."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import DynamicCache
from transformers.utils.logging import disable_progress_bar

from ..inference.embedded.adapters import Adapter, AdapterRouter
from ..inference.families import recurrent_layers
from ..inference.hardware import has_gpu
from ..inference.launch import VLLM_LORA_RANKS
from ..inference.weights import cache_keyword, load_skeleton, load_weights
from ..policies.local_model import adapter_explained, model_explained
from ..rollout import shared_length
from ..support.errors import InputError, VivekaError
from ..support.progress import showing


class StateReader:
    def __init__(self, name: str, dtype: str) -> None:
        disable_progress_bar()
        with model_explained():
            # Their state cannot be wound back to a shared prefix.
            if recurrent_layers(load_skeleton(name)):
                raise InputError(
                    f"--model: the probe needs attention in every layer; {name} has not"
                )
            self._model = load_weights(name, dtype, device_map="cuda" if has_gpu() else "cpu")
        self._shape = self._model.config.get_text_config()
        self._adapters = AdapterRouter(self._model, VLLM_LORA_RANKS[-1])

    def load_adapter(self, folder: Path) -> Adapter:
        with adapter_explained():
            return self._adapters.read(folder)

    @torch.inference_mode()
    def read(
        self, inputs: Sequence[tuple[int, ...]], adapter: Adapter | None = None
    ) -> NDArray[np.float32]:
        """[input, layer, width]. The embeddings are left out: all inputs end in the same token."""
        longest = max(map(len, inputs))
        if longest > (room := getattr(self._shape, "max_position_embeddings", longest)):
            raise InputError(f"--model: takes {room:,} tokens, and an input has {longest:,}")
        self._adapters.spans = [(adapter, slice(None))] if adapter else []
        shape = len(inputs), self._shape.num_hidden_layers, self._shape.hidden_size
        states = np.empty(shape, dtype=np.float32)
        cache: Any = DynamicCache()
        cached: tuple[int, ...] = ()
        # In sorted order, whatever an input shares with earlier ones is still in the cache.
        order, done = sorted(range(len(inputs)), key=inputs.__getitem__), 0
        with showing(lambda: done, len(order), lambda: "inputs" + ", adapter" * bool(adapter)):
            for row in order:
                ids = inputs[row]
                shared = shared_length(cached, ids[:-1])
                if shared < len(cached):
                    cache.crop(shared - len(cached))
                layers = self._model.base_model(
                    input_ids=torch.tensor([ids[shared:]], device=self._model.device),
                    use_cache=True,
                    output_hidden_states=True,
                    **{cache_keyword(self._model.base_model): cache},
                ).hidden_states
                cached = ids
                states[row] = (
                    torch.stack([layer[0, -1].float() for layer in layers[1:]]).cpu().numpy()
                )
                if not np.isfinite(states[row]).all():
                    raise VivekaError("the hidden states are not finite; try model.dtype=float32")
                done += 1
        return states


def trained_on(adapter: Path) -> str | None:
    """The model that a readable adapter says it belongs to."""
    settings = json.loads((adapter / "adapter_config.json").read_bytes())
    name = settings.get("base_model_name_or_path")
    return str(name) if name else None
