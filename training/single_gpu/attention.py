"""Hands a row's prefix tree to the attention of plain transformers, and to Unsloth's."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from ..tree_attention import Tree

_NAME = "viveka_tree"


def unsloth_attention(
    query: Tensor, key: Tensor, value: Tensor, tree: Tree, scale: float | None = None
) -> Tensor:
    """Takes the place of Unsloth's own kernel for a shared prompt.

    That one is compiled FlexAttention, and shares one prompt for each group. Here all the groups
    share the system prompt, and episodes also share the turns that they have in common.
    """
    return tree.attend(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), scale)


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
