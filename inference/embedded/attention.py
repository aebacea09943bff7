"""Attention for one step of the embedded server, over keys and values that are kept in blocks."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from .blocks import BLOCK

# Sequences of like length in one call. More are padded further, and outgrow a CPU's cache.
CPU_DECODE_BATCH = 16


@dataclass(frozen=True)
class Chunk:
    """The tokens of one sequence that a step computes, and the blocks of all its tokens so far."""

    start: int
    tokens: Sequence[int]
    blocks: Sequence[int]
    guessed: int = 0  # how many of the last tokens are guesses

    @property
    def positions(self) -> range:
        return range(self.start, self.start + len(self.tokens))


class Scoring(NamedTuple):
    scale: float
    window: int | None  # how many of the latest tokens a query sees, its own included


class StepAttention:
    """The indices and masks of a step, worked out once and used by every layer.

    `store` is [layer, keys and values, head, block, token, width].
    """

    def __init__(self, store: Tensor, chunks: Sequence[Chunk]) -> None:
        self._store = store
        slots = [c.blocks[p // BLOCK] * BLOCK + p % BLOCK for c in chunks for p in c.positions]
        self._slots = _indices(slots, store)
        self._parts: list[_Prefill | _Decode] = []
        alike: dict[tuple[int, int], dict[int, Chunk]] = defaultdict(dict)
        row = 0
        for chunk in chunks:
            if len(chunk.tokens) - chunk.guessed > 1:
                self._parts.append(_Prefill(row, chunk, store))
            else:
                alike[chunk.blocks[0], chunk.guessed][row] = chunk
            row += len(chunk.tokens)
        for group in alike.values():
            by_length = sorted(group.items(), key=lambda item: len(item[1].blocks))
            most = CPU_DECODE_BATCH if store.is_cpu else len(group)
            for first in range(0, len(group), most):
                self._parts.append(_Decode(dict(by_length[first : first + most]), store))

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scoring: Scoring
    ) -> Tensor:
        """Takes [1, head, row, width] and returns [1, row, head, width], as transformers does."""
        store = self._store[layer]
        store.flatten(2, 3).index_copy_(2, self._slots, torch.cat([key, value]))
        output = torch.empty_like(query[0])
        for part in self._parts:
            output[:, part.rows] = part.attend(query[0, :, part.rows], store, scoring)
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
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """The function that transformers calls in place of its own attention."""
    layer: Any = module.layer_idx
    return step.attend(layer, query, key, value, Scoring(scaling, sliding_window)), None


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
        self._mask = cache(partial(_causal_mask, chunk.positions, len(chunk.blocks), store))

    def attend(self, query: Tensor, store: Tensor, scoring: Scoring) -> Tensor:
        keys, values = self._gather(store)
        # Key heads as the batch, since `enable_gqa` with a mask takes a GPU's slowest kernel.
        query = query.unflatten(0, (len(keys), -1))
        keys, values = (x[:, None].expand(-1, query.shape[1], -1, -1) for x in (keys, values))
        return scaled_dot_product_attention(
            query, keys, values, self._mask(scoring.window), scale=scoring.scale
        ).flatten(0, 1)


class _Decode:
    """Equally few new tokens of sequences that begin alike. What they share is read only once."""

    def __init__(self, chunks: dict[int, Chunk], store: Tensor) -> None:
        self._count = len(chunks)
        rows = [row + i for row, chunk in chunks.items() for i in range(len(chunk.tokens))]
        self.rows = _indices(rows, store)
        earlier = zip(*(chunk.blocks[:-1] for chunk in chunks.values()), strict=False)
        shared = [same[0] for same in itertools.takewhile(lambda b: len(set(b)) == 1, earlier)]
        own = [chunk.blocks[len(shared) :] for chunk in chunks.values()]
        longest = max(map(len, own))
        padded = [blocks[min(i, len(blocks) - 1)] for blocks in own for i in range(longest)]
        self._shared, self._own = _Gather(shared, store), _Gather(padded, store)
        positions = [position for chunk in chunks.values() for position in chunk.positions]
        self._mask = cache(partial(_causal_mask, positions, len(shared) + longest, store))

    def attend(self, query: Tensor, store: Tensor, scoring: Scoring) -> Tensor:
        count, (_, rows, width) = self._count, query.shape
        # In float32: Qwen2.5's scores are in the thousands, where bfloat16 has steps of 8 or more.
        shared_keys, shared_values = self._shared(store).float()
        heads, split, _ = shared_keys.shape
        own_keys, own_values = self._own(store).float().view(2, heads, count, -1, width)
        # [key head, sequence, each new token in each query head that uses it, width]
        query = (query.float() * scoring.scale).unflatten(0, (heads, -1)).transpose(1, 2)
        query = query.reshape(heads, count, -1, width)
        shared_scores = (query.flatten(1, 2) @ shared_keys.mT).view(*query.shape[:3], split)
        scores = torch.cat([shared_scores, query @ own_keys.mT], dim=-1)
        scores.view(heads, rows, -1, scores.shape[-1]).add_(self._mask(scoring.window)[:, None])
        weights = scores.softmax(-1)
        output: Tensor = weights[..., split:] @ own_values
        output += (weights[..., :split].flatten(1, 2) @ shared_values).view_as(output)
        return output.view(heads, rows, -1, width).transpose(1, 2).flatten(0, 1).to(store.dtype)


def _indices(values: Sequence[int], store: Tensor) -> Tensor:
    return torch.tensor(values, dtype=torch.long, device=store.device)


def _causal_mask(
    positions: Sequence[int], blocks: int, store: Tensor, window: int | None
) -> Tensor:
    age = _indices(positions, store)[:, None] - torch.arange(blocks * BLOCK, device=store.device)
    hidden = (age < 0) | (age >= window) if window else age < 0
    return store.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
