"""The one place where a causal language model is loaded."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.integrations import sdpa_attention

from ..support.errors import InputError
from .hardware import has_gpu


def load_weights(name: str, dtype: str | torch.dtype, **options: Any) -> Any:
    """`options` go to `from_pretrained`."""
    avoid_slow_attention()
    with loading(name):
        # Newer transformers would fetch unpinned kernels from the Hub at the first use of a GPU.
        return AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_kernels=False, **options)


@lru_cache(maxsize=1)
def load_skeleton(name: str) -> Any:
    """The model's layers with no weights in them. Only its config.json is read."""
    with loading(name), torch.device("meta"):
        return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name))


def cache_keyword(model: Any) -> str:
    """Newer transformers renamed it, and its newest models ignore the old name."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def avoid_slow_attention() -> None:
    """For the whole process."""
    # On an H100 torch prefers cuDNN, which plans anew for each length, and ours seldom repeat.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if has_gpu():
        # On a T4, or in float32, only the kernel that holds every score takes grouped heads.
        sdpa_attention.use_gqa_in_sdpa = lambda *_, **__: False


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Reports a model that is missing, damaged or needs another library as bad input."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        # For a model of another kind, transformers goes on to list every kind that it knows.
        problem = str(error).partition("\nModel type should be")[0]
        raise InputError(f"model.name: cannot load {name}: {problem}") from None
