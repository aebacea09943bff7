"""Attention over a packed prefix tree, for machines without TRL's FlashAttention kernel."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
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
    blocks = _blocks(
        tree_cu_seqlens_q, tree_cu_seqlens_k, tree_segment_parents, sliding_window, value.dtype
    )
    if softcap:
        attend = partial(_capped_attention, cap=softcap)
    elif value.is_cpu and value.dtype == torch.bfloat16:
        attend = partial(_attention_by_products)
        key = key - key.detach().mean(2, keepdim=True)  # the same attention, from smaller scores
    else:
        attend = partial(_fused_attention)
    # One gather for all blocks, since each gather's gradient is as large as all the keys.
    queries = query[0].to(value.dtype).split([len(mask) for mask in blocks.masks], 1)
    keys, values = (
        states[0].to(value.dtype).index_select(1, blocks.keys).split(blocks.key_counts, 1)
        for states in (key, value)
    )
    scale = scaling or query.shape[-1] ** -0.5
    outputs = [
        attend(asking.unflatten(0, (key.shape[1], -1)), *seen, scale).flatten(0, 1)
        for asking, *seen in zip(queries, keys, values, blocks.masks, strict=True)
    ]
    return torch.cat([output.transpose(0, 1) for output in outputs])[None], None


# Each of these takes queries as [key head, the query heads that use it, token, width], and keys
# and values as [key head, token, width].


def _fused_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float
) -> Tensor:
    key, value = (states[:, None].expand(-1, query.shape[1], -1, -1) for states in (key, value))
    return scaled_dot_product_attention(query, key, value, mask, scale=scale)


def _attention_by_products(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float
) -> Tensor:
    """On a CPU the fused kernel's backward pass gains nothing from bfloat16. Plain products do."""
    rows = query.flatten(1, 2)
    scores = torch.baddbmm(mask.repeat(query.shape[1], 1), rows, key.mT, alpha=scale)
    return (scores.softmax(-1) @ value).view(query.shape)


def _capped_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float, cap: float
) -> Tensor:
    """For scores that are squashed, as Gemma 2's are. PyTorch's own attention cannot do that."""
    with torch.autocast(query.device.type, enabled=False):
        scores = query.float() @ key[:, None].float().mT * scale
        return ((scores / cap).tanh() * cap + mask).softmax(-1).to(value.dtype) @ value[:, None]


class _Blocks(NamedTuple):
    keys: Tensor  # block after block, the keys that any of a block's queries sees
    key_counts: list[int]
    masks: list[Tensor]  # added to a block's scores


@lru_cache(maxsize=2)  # tensors hash by identity, so the layers of one pass share the result
def _blocks(
    bounds: Tensor, path_bounds: Tensor, parents: Tensor, window: int | None, dtype: torch.dtype
) -> _Blocks:
    """Cuts the queries into blocks, and works out what each sees.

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
    seen, masks = [], []
    for queries in position.split(BLOCK_TOKENS[bounds.device.type]):
        keys = position[(position <= queries[-1]) & (subtree_end > queries[0])]
        visible = (keys <= queries[:, None]) & (queries[:, None] < subtree_end[keys])
        if window:
            visible &= depth[queries, None] - depth[keys] < window
        seen.append(keys)
        masks.append(torch.where(visible, 0, -torch.inf).to(dtype))
    return _Blocks(torch.cat(seen), list(map(len, seen)), masks)
