"""Attention over a row that is a prefix tree, in plain PyTorch. Both training modes use it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

# Queries in one call. A GPU wants few calls; a CPU wants little work on pairs that are masked.
BLOCK_TOKENS = {"cuda": 1024, "cpu": 192}


class _Blocks(NamedTuple):
    keys: Tensor  # block after block, the keys that any of a block's queries sees
    key_counts: list[int]
    masks: list[Tensor]  # added to a block's scores


class Tree:
    """Laid out depth first, so a token is seen by those from itself to the end of its subtree."""

    def __init__(self, depth: Tensor, subtree_end: Tensor) -> None:
        self.depth, self._subtree_end = depth, subtree_end
        self._blocks: dict[int | None, _Blocks] = {}  # for each window, shared by its layers

    @property
    def was_used(self) -> bool:
        return bool(self._blocks)

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float | None = None,
        window: int | None = None,
        softcap: float | None = None,
    ) -> Tensor:
        """Takes [1, head, token, width] and returns [1, token, head, width]."""
        if window not in self._blocks:
            self._blocks[window] = self._cut_into_blocks(window, value.dtype)
        blocks = self._blocks[window]
        attend: Callable[..., Tensor] = _fused_attention
        if softcap:
            attend = partial(_capped_attention, cap=softcap)
        elif value.is_cpu and value.dtype == torch.bfloat16:
            attend = _attention_by_products
            # The same attention, from smaller scores.
            key = key - key.detach().mean(2, keepdim=True)
        # One gather for all blocks, since each gather's gradient is as large as all the keys.
        queries = query[0].to(value.dtype).split([len(mask) for mask in blocks.masks], 1)
        keys, values = (
            states[0].to(value.dtype).index_select(1, blocks.keys).split(blocks.key_counts, 1)
            for states in (key, value)
        )
        scale = scale or query.shape[-1] ** -0.5
        outputs = [
            attend(asking.unflatten(0, (key.shape[1], -1)), *seen, scale).flatten(0, 1)
            for asking, *seen in zip(queries, keys, values, blocks.masks, strict=True)
        ]
        return torch.cat([output.transpose(0, 1) for output in outputs])[None]

    def _cut_into_blocks(self, window: int | None, dtype: torch.dtype) -> _Blocks:
        ends = self._subtree_end
        position = torch.arange(len(ends), device=ends.device)
        seen, masks = [], []
        for queries in position.split(BLOCK_TOKENS[ends.device.type]):
            keys = position[(position <= queries[-1]) & (ends > queries[0])]
            visible = (keys <= queries[:, None]) & (queries[:, None] < ends[keys])
            if window:
                visible &= self.depth[queries, None] - self.depth[keys] < window
            seen.append(keys)
            masks.append(torch.where(visible, 0, -torch.inf).to(dtype))
        return _Blocks(torch.cat(seen), list(map(len, seen)), masks)


# Each of these takes queries as [key head, the query heads that use it, token, width], and keys
# and values as [key head, token, width].


def _fused_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float
) -> Tensor:
    # Not `enable_gqa`, which with a mask takes a T4's slowest kernel.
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
