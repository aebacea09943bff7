"""What makes the async trainer quick on a CPU."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from peft.tuners import lora
from torch import Tensor
from trl.trainer import utils as trl_utils

VOCABULARY_CHUNK = 1024


@contextmanager
def tuned_for_cpu() -> Iterator[None]:
    """About halves the time that a row takes."""
    torch.set_flush_denormal(True)  # sharp attention is full of them, and each is very slow
    # Without Triton, TRL scores the whole vocabulary at masked positions too, in huge tiles.
    compact: dict[str, Any] = {
        "_use_triton": lambda _: True,
        "_CHUNKED_LOGPROB_CHUNK_SIZE": VOCABULARY_CHUNK,
    }
    try:
        with (
            mock.patch.multiple(trl_utils, **compact),
            mock.patch.object(lora.Linear, "forward", _lora_in_place),
        ):
            yield
    finally:
        torch.set_flush_denormal(False)


def _lora_in_place(layer: Any, inputs: Tensor) -> Tensor:
    """PEFT's own converts, scales and adds whole activations, which takes longer than the layer."""
    rows = inputs.flatten(0, -2)
    outputs: Tensor = layer.base_layer(rows)
    for name in () if layer.disable_adapters else layer.active_adapters:
        down, up = (factor[name].weight.T.to(outputs) for factor in (layer.lora_A, layer.lora_B))
        outputs.addmm_(rows @ down * layer.scaling[name], up)
    return outputs.view(*inputs.shape[:-1], -1)


@contextmanager
def half_the_cores() -> Iterator[None]:
    """The server uses the other half, and threads that wait for a busy core stall both."""
    threads = torch.get_num_threads()
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, threads // 2))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
