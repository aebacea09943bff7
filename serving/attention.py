"""Attention for one step of the embedded server, over keys and values that are kept in blocks."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from .blocks import BLOCK


@dataclass(frozen=True)
class Chunk:
    """The tokens of one sequence that a step computes, and the blocks of all its tokens so far."""

    start: int
    tokens: Sequence[int]
    blocks: Sequence[int]

    @property
    def positions(self) -> range:
        return range(self.start, self.start + len(self.tokens))


class StepAttention:
    """The indices and masks of a step, worked out once and used by every layer.

    `store` is [layer, keys and values, head, block, token, width].
    """

    def __init__(self, store: Tensor, chunks: Sequence[Chunk]) -> None:
        self._store = store
        slots = [c.blocks[p // BLOCK] * BLOCK + p % BLOCK for c in chunks for p in c.positions]
        self._slots = _indices(slots, store)
        self._parts: list[_Prefill | _Decode] = []
        by_first_block: dict[int, dict[int, Chunk]] = defaultdict(dict)
        row = 0
        for chunk in chunks:
            if len(chunk.tokens) > 1:
                self._parts.append(_Prefill(row, chunk, store))
            else:
                by_first_block[chunk.blocks[0]][row] = chunk
            row += len(chunk.tokens)
        self._parts += [_Decode(group, store) for group in by_first_block.values()]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Takes [1, head, row, width] and returns [1, row, head, width], as transformers does."""
        store = self._store[layer]
        store.flatten(2, 3).index_copy_(2, self._slots, torch.cat([key, value]))
        query = query[0] * scale
        output = torch.empty_like(query)
        for part in self._parts:
            output[:, part.rows] = part.attend(query[:, part.rows], store)
        return output.transpose(0, 1)[None]


def paged_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    step: StepAttention,
    **_: Any,
) -> tuple[Tensor, None]:
    """The function that transformers calls in place of its own attention."""
    layer: Any = module.layer_idx
    return step.attend(layer, query, key, value, scaling), None


class _Gather:
    """Copies some blocks of a layer side by side. Reusing the buffer halves the time it takes."""

    def __init__(self, blocks: Sequence[int], store: Tensor) -> None:
        _, _, heads, _, _, width = store.shape
        self._blocks = _indices(blocks, store)
        self._buffer = store.new_empty(2 * heads, len(blocks), BLOCK * width)
        self._result = self._buffer.view(2, heads, len(blocks) * BLOCK, width)

    def __call__(self, layer: Tensor) -> Tensor:
        """[keys and values, head, token, width]"""
        torch.index_select(layer.flatten(0, 1).flatten(2), 1, self._blocks, out=self._buffer)
        return self._result


class _Prefill:
    """Several new tokens of one sequence."""

    def __init__(self, row: int, chunk: Chunk, store: Tensor) -> None:
        self.rows = slice(row, row + len(chunk.tokens))
        self._gather = _Gather(chunk.blocks, store)
        self._mask = _causal_mask(chunk.positions, len(chunk.blocks), store)

    def attend(self, query: Tensor, store: Tensor) -> Tensor:
        keys, values = self._gather(store)
        return scaled_dot_product_attention(
            query[None], keys[None], values[None], self._mask, scale=1.0, enable_gqa=True
        )[0]


class _Decode:
    """One new token each of sequences that begin alike. What they share is read only once."""

    def __init__(self, chunks: dict[int, Chunk], store: Tensor) -> None:
        self.rows = _indices(list(chunks), store)
        earlier = zip(*(chunk.blocks[:-1] for chunk in chunks.values()), strict=False)
        shared = [same[0] for same in itertools.takewhile(lambda b: len(set(b)) == 1, earlier)]
        own = [chunk.blocks[len(shared) :] for chunk in chunks.values()]
        longest = max(map(len, own))
        padded = [blocks[min(i, len(blocks) - 1)] for blocks in own for i in range(longest)]
        self._shared, self._own = _Gather(shared, store), _Gather(padded, store)
        positions = [chunk.start - len(shared) * BLOCK for chunk in chunks.values()]
        self._mask = _causal_mask(positions, longest, store)[:, None]

    def attend(self, query: Tensor, store: Tensor) -> Tensor:
        _, count, width = query.shape
        shared_keys, shared_values = self._shared(store)
        heads, split, _ = shared_keys.shape
        own_keys, own_values = self._own(store).view(2, heads, count, -1, width)
        # [key head, sequence, the query heads that use it, width]
        query = query.reshape(heads, -1, count, width).transpose(1, 2).contiguous()
        shared_scores = (query.flatten(1, 2) @ shared_keys.mT).view(*query.shape[:3], split)
        scores = torch.cat([shared_scores, query @ own_keys.mT + self._mask], dim=-1)
        weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
        output: Tensor = weights[..., split:] @ own_values
        output += (weights[..., :split].flatten(1, 2) @ shared_values).view_as(output)
        return output.transpose(1, 2).reshape(-1, count, width)


def _indices(values: Sequence[int], store: Tensor) -> Tensor:
    return torch.tensor(values, dtype=torch.long, device=store.device)


def _causal_mask(positions: Sequence[int], blocks: int, store: Tensor) -> Tensor:
    later = torch.arange(blocks * BLOCK, device=store.device) > _indices(positions, store)[:, None]
    return store.new_zeros(later.shape).masked_fill_(later, -torch.inf)
