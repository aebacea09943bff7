"""Attention over a packed prefix tree, for machines without TRL's FlashAttention kernel."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface
from trl.trainer.async_grpo_trainer import TREE_ATTENTION, tree_attention

from ..tree_attention import Tree


def choose_attention(device: torch.device, dtype: torch.dtype) -> str:
    """Keep TRL's kernel if it runs here, else register ours. Returns a description of the choice.

    Call it after the trainer is built, because building it registers TRL's.
    """
    reason = ""
    if device.type == "cuda" and dtype != torch.float32:
        try:
            _try_flash_attention(device, dtype)
        except Exception as error:  # it is fetched at run time, and fails in many ways
            reason = f" (no FlashAttention: {str(error).partition(chr(10))[0][:200]})"
        else:
            return "with FlashAttention"
    AttentionInterface.register(TREE_ATTENTION, portable_tree_attention)
    return f"with PyTorch attention{reason}"


def _try_flash_attention(device: torch.device, dtype: torch.dtype) -> None:
    if torch.cuda.get_device_capability(device) < (8, 0):
        raise RuntimeError("this GPU is older than Ampere")
    states = torch.ones(1, 1, 2, 64, device=device, dtype=dtype)
    bounds = torch.tensor([0, 2], device=device, dtype=torch.int32)
    keys = torch.arange(2, device=device)
    tree_attention(None, states, states, states, None, keys, bounds, bounds, 2, 2)


def portable_tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    tree_cu_seqlens_q: Tensor,
    tree_cu_seqlens_k: Tensor,
    tree_segment_parents: Tensor,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    tree = _tree(tree_cu_seqlens_q, tree_cu_seqlens_k, tree_segment_parents)
    return tree.attend(query, key, value, scaling, sliding_window, softcap), None


@lru_cache(maxsize=1)  # tensors hash by identity, so the layers of one pass share the result
def _tree(bounds: Tensor, path_bounds: Tensor, parents: Tensor) -> Tree:
    """From TRL's layout, which describes segments and not tokens."""
    ends = bounds[1:].tolist()
    for segment, parent in reversed(list(enumerate(parents.tolist()))):
        if parent >= 0:
            ends[parent] = max(ends[parent], ends[segment])
    lengths = bounds.diff()
    subtree_end = bounds.new_tensor(ends).repeat_interleave(lengths)
    position = torch.arange(len(subtree_end), device=bounds.device)
    depth = position + (path_bounds.diff() - bounds[1:]).repeat_interleave(lengths)
    return Tree(depth, subtree_end)
