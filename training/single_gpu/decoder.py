"""Sample turns from the model that is being trained, several episodes at a time.

`generate` is not used. It would forward the whole episode again for each turn, and add whatever
the model's own generation config says, such as Qwen's top-k and repetition penalty.
"""

from __future__ import annotations

import asyncio
import math
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from ...inference.embedded.model import sample
from ...inference.weights import cache_keyword
from ...rollout import Sampled, shared_length
from ..faults import NotFiniteError
from .model import autocast, fewest_rows

# Bounds the memory for attention, which is square where the GPU has no kernel for a masked batch.
PREFILL_TOKENS = 1024
# Unsloth takes a pass of one token to continue the batch that it decoded last.
_FEWEST_FRESH = 2


@dataclass(frozen=True)
class _Request:
    ids: Sequence[int]
    room: int
    seed: int
    answer: asyncio.Future[Sampled]


class Decoder:
    """It keeps its last batch's keys and values, so it must not outlive a change of weights."""

    def __init__(self, model: Any, end_tokens: Collection[int], temperature: float) -> None:
        # Under PEFT's wrapper, which accelerate makes turn every output into float32.
        self._model = model.get_base_model()
        self._cache_keyword = cache_keyword(self._model)
        self._end_tokens = end_tokens
        self._temperature = temperature
        self._waiting: list[_Request] = []
        self._cache: Any = None
        self._cached: list[tuple[int, Sequence[int]]] = []  # each row's left padding, and its ids
        self._mask = torch.empty(0)

    async def sample(self, ids: list[int], room: int, seed: int) -> Sampled:
        """All the episodes that ask in one round of the event loop make one batch."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_all)
        self._waiting.append(request := _Request(list(ids), room, seed, loop.create_future()))
        return await request.answer

    def _answer_all(self) -> None:
        batch = [request for request in self._waiting if not request.answer.cancelled()]
        self._waiting = []
        try:
            with torch.inference_mode(), autocast(self._model):
                turns = self._decode(_filled(batch))[: len(batch)] if batch else []
        except Exception as error:
            self._cache, self._cached = None, []
            for request in batch:
                request.answer.set_exception(error)
        else:
            for request, turn in zip(batch, turns, strict=True):
                request.answer.set_result(turn)

    def _decode(self, batch: Sequence[_Request]) -> list[Sampled]:
        streams = [request.ids for request in batch]
        if not self._cached and len(batch) > 1:
            self._prefill(streams[:1])  # so that the system prompt is computed once
        logits = self._prefill(streams)
        draws = [random.Random(request.seed) for request in batch]
        ids: list[list[int]] = [[] for _ in batch]
        logprobs: list[list[float]] = [[] for _ in batch]
        writing = set(range(len(batch)))
        while True:
            for row in sorted(writing):
                token, logprob = sample(logits[row], self._temperature, draws[row].random())
                if not math.isfinite(logprob):
                    raise NotFiniteError(
                        "the model's output is not finite; lower train.lr, or, if this is the "
                        "first step in float16, set model.dtype=float32"
                    )
                ids[row].append(token)
                logprobs[row].append(logprob)
                if token in self._end_tokens or len(ids[row]) == batch[row].room:
                    writing.remove(row)
            if not writing:
                break
            # A row that has finished repeats its last token, and that is never read.
            self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
            logits = self._forward(self._mask.new_tensor([turn[-1:] for turn in ids]), self._mask)
        rows = zip(self._cached, ids, strict=True)
        self._cached = [(padding, [*shown, *turn[:-1]]) for (padding, shown), turn in rows]
        return list(map(Sampled, ids, logprobs))

    def _prefill(self, streams: Sequence[Sequence[int]]) -> Tensor:
        """Lays the streams out with padding on the left, and computes what is not yet cached."""
        width = max(map(len, streams))
        paddings = [width - len(ids) for ids in streams]
        matches = [self._longest_match(ids) for ids in streams]
        fresh = max(len(ids) - length for ids, (length, _) in zip(streams, matches, strict=True))
        kept = max(0, width - max(fresh, _FEWEST_FRESH))
        sources = [row for _, row in matches]
        # A cache that the model made would drop what has left a sliding window, and shift columns.
        self._cache = self._rearranged(sources, paddings, kept) if kept else DynamicCache()
        self._cached = list(zip(paddings, streams, strict=True))

        device = self._model.device
        ids = torch.tensor([[0] * padding + [*row] for padding, row in self._cached], device=device)
        self._mask = (torch.arange(width) >= torch.tensor(paddings)[:, None]).to(ids)
        passes = math.ceil((width - kept) / max(2 * _FEWEST_FRESH, PREFILL_TOKENS // len(streams)))
        for chunk in ids[:, kept:].tensor_split(passes, dim=1):
            kept += chunk.shape[1]
            logits = self._forward(chunk, self._mask[:, :kept])
        return logits

    def _longest_match(self, ids: Sequence[int]) -> tuple[int, int]:
        """How many of the first ids are cached, and in which row."""
        lengths = (shared_length(ids, cached) for _, cached in self._cached)
        return max(((length, row) for row, length in enumerate(lengths)), default=(0, 0))

    def _rearranged(self, sources: list[int], paddings: list[int], kept: int) -> DynamicCache:
        """The first `kept` columns of the new layout, copied from those rows of the old one."""
        shifts = [self._cached[row][0] - new for row, new in zip(sources, paddings, strict=True)]
        rows = self._mask.new_tensor(sources)[:, None]
        columns = torch.arange(kept, device=rows.device) + rows.new_tensor(shifts)[:, None]
        columns = columns.clamp(min=0)  # these land in the padding
        cache = DynamicCache()
        for layer, (keys, values, *_) in enumerate(self._cache):
            keys, values = (old[rows, :, columns].transpose(1, 2) for old in (keys, values))
            cache.update(keys, values, layer)
        return cache

    def _forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        output = self._model(
            input_ids=ids.contiguous(),
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :].contiguous(),
            use_cache=True,
            logits_to_keep=1,
            return_dict=True,  # Unsloth's decoding does not take this from the config
            **{self._cache_keyword: self._cache},
        )
        self._cache = getattr(output, self._cache_keyword)
        logits: Tensor = output.logits[:, -1].float()
        return logits


def _filled(batch: list[_Request]) -> list[_Request]:
    return batch + batch[:1] * (fewest_rows() - len(batch))
