"""Attention over a packed prefix tree, for machines without TRL's FlashAttention kernel."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface
from trl.trainer.async_grpo_trainer import TREE_ATTENTION, tree_attention

# Queries in one call. A GPU wants few calls; a CPU wants little work on pairs that are masked.
BLOCK_TOKENS = {"cuda": 1024, "cpu": 192}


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
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    tree_cu_seqlens_q: torch.Tensor,
    tree_cu_seqlens_k: torch.Tensor,
    tree_segment_parents: torch.Tensor,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    attend = partial(_capped_attention, cap=softcap) if softcap else scaled_dot_product_attention
    repeats = query.shape[1] // key.shape[1]
    blocks = _blocks(tree_cu_seqlens_q, tree_cu_seqlens_k, tree_segment_parents, sliding_window)
    sizes = [len(visible) for _, visible in blocks]
    outputs = [
        attend(
            queries.to(value.dtype),
            key.index_select(2, keys).repeat_interleave(repeats, 1).to(value.dtype),
            value.index_select(2, keys).repeat_interleave(repeats, 1),
            attn_mask=visible,
            scale=scaling,
        )
        for queries, (keys, visible) in zip(query.split(sizes, 2), blocks, strict=True)
    ]
    return torch.cat([output.transpose(1, 2) for output in outputs], 1), None


def _capped_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor,
    scale: float | None,
    cap: float,
) -> torch.Tensor:
    """For scores that are squashed, as Gemma 2's are. PyTorch's own attention cannot do that."""
    with torch.autocast(query.device.type, enabled=False):
        scores = query.float() @ key.float().mT * (scale or query.shape[-1] ** -0.5)
        scores = ((scores / cap).tanh() * cap).masked_fill(~attn_mask, -torch.inf)
        return scores.softmax(-1).to(value.dtype) @ value


@lru_cache(maxsize=2)  # tensors hash by identity, so the layers of one pass share the result
def _blocks(
    bounds: torch.Tensor, path_bounds: torch.Tensor, parents: torch.Tensor, window: int | None
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """For each block of queries, the keys that any of them sees and which sees which.

    The tree is laid out depth first, so a token is seen by exactly the tokens from itself to the
    end of its subtree.
    """
    ends = bounds[1:].tolist()
    for segment, parent in reversed(list(enumerate(parents.tolist()))):
        if parent >= 0:
            ends[parent] = max(ends[parent], ends[segment])
    lengths = bounds.diff()
    subtree_end = bounds.new_tensor(ends).repeat_interleave(lengths)
    position = torch.arange(len(subtree_end), device=bounds.device)
    depth = position + (path_bounds.diff() - bounds[1:]).repeat_interleave(lengths)
    blocks = []
    for queries in position.split(BLOCK_TOKENS[bounds.device.type]):
        keys = position[(position <= queries[-1]) & (subtree_end > queries[0])]
        visible = (keys <= queries[:, None]) & (queries[:, None] < subtree_end[keys])
        if window:
            visible &= depth[queries, None] - depth[keys] < window
        blocks.append((keys, visible))
    return blocks
