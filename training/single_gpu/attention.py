"""Attention over a row's prefix tree, in plain PyTorch, for transformers and for Unsloth."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

# Queries in one call. A GPU wants few calls; a CPU wants little work on pairs that are masked.
BLOCK_TOKENS = {"cuda": 1024, "cpu": 192}
_NAME = "viveka_tree"


class Tree:
    """Laid out depth first, so a token is seen by those from itself to the end of its subtree."""

    def __init__(self, depth: Tensor, subtree_end: Tensor) -> None:
        self.depth, self._subtree_end = depth, subtree_end
        self.was_used = False

    @cached_property
    def _blocks(self) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Each block's queries, the keys that any of them sees, and which sees which."""
        ends = self._subtree_end
        position, blocks = torch.arange(len(ends), device=ends.device), []
        for queries in position.split(BLOCK_TOKENS[ends.device.type]):
            keys = position[(position <= queries[-1]) & (ends > queries[0])]
            visible = (keys <= queries[:, None]) & (queries[:, None] < ends[keys])
            blocks.append((queries, keys, visible))
        return blocks

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """It takes heads before tokens, and returns tokens before heads."""
        self.was_used = True
        repeats, outputs = query.shape[1] // key.shape[1], []
        parts = query.split([len(queries) for queries, _, _ in self._blocks], 2)
        for part, (queries, keys, visible) in zip(parts, self._blocks, strict=True):
            if window:
                visible = visible & (self.depth[queries, None] - self.depth[keys] < window)
            output = scaled_dot_product_attention(
                part.to(value.dtype),
                # On a T4, only the kernel that holds every score would take grouped heads.
                key.index_select(2, keys).repeat_interleave(repeats, 1).to(value.dtype),
                value.index_select(2, keys).repeat_interleave(repeats, 1),
                attn_mask=visible,
                scale=scale,
            )
            outputs.append(output.transpose(1, 2))
        return torch.cat(outputs, 1)


def unsloth_attention(
    query: Tensor, key: Tensor, value: Tensor, tree: Tree, scale: float | None = None
) -> Tensor:
    """Takes the place of Unsloth's own kernel for a shared prompt.

    That one is compiled FlexAttention, and shares one prompt for each group. Here all the groups
    share the system prompt, and episodes also share the turns that they have in common.
    """
    return tree.attend(
        query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), scale, None
    )


def accept_trees(model: Any) -> None:
    """For a model of plain transformers. A pass that is given no tree goes on as before."""
    AttentionInterface.register(_NAME, _transformers_attention)
    AttentionMaskInterface.register(_NAME, sdpa_mask)
    model.set_attn_implementation(_NAME)


def _transformers_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    prefix_seg_info: Tree | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if prefix_seg_info is None:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale, window = options.get("scaling"), options.get("sliding_window")
    return prefix_seg_info.attend(query, key, value, scale, window), None
