"""The embedded server's model: one packed forward pass, and sampling from its result."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AutoTokenizer

from ...config import Config
from ..families import head_shapes, require_playable
from ..launch import max_lora_rank
from ..weights import load_weights, loading
from .adapters import Adapter, AdapterRouter
from .attention import Chunk, StepAttention, paged_attention
from .blocks import BLOCK, blocks_for

CACHE_BYTES = 1536 * 2**20
_ATTENTION = "viveka_blocks"
_GREEDY_BELOW = 1e-5


class ServedModel:
    def __init__(self, config: Config, dtype: str, device: str) -> None:
        name = config.model.name
        require_playable(config)
        AttentionInterface.register(_ATTENTION, paged_attention)
        with loading(name):
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name)
        self._model = load_weights(name, dtype, attn_implementation=_ATTENTION, device_map=device)
        shape = self._model.config.get_text_config()
        self.max_length = config.episode.max_total_tokens
        self.vocabulary: int = shape.vocab_size
        declared = self._model.generation_config.eos_token_id
        self.end_tokens = {*(declared if isinstance(declared, list) else [declared])}
        self.end_tokens.add(self.tokenizer.eos_token_id)
        self.adapters = AdapterRouter(self._model, max_lora_rank(config))

        layers, [(heads, width)] = shape.num_hidden_layers, head_shapes(self._model)
        block_bytes = layers * 2 * heads * BLOCK * width * self._model.dtype.itemsize
        longest = blocks_for(self.max_length)
        affordable = max(CACHE_BYTES // block_bytes, longest)
        self.cache_blocks: int = min(affordable, longest * (config.server.max_sequences + 1))
        self._store = torch.empty(
            (layers, 2, heads, self.cache_blocks, BLOCK, width),
            dtype=self._model.dtype,
            device=device,
        )

    @torch.inference_mode()
    def forward(
        self, work: Sequence[tuple[Adapter | None, Chunk]], predict: Sequence[bool]
    ) -> Tensor:
        """Compute the chunks. For each that `predict` marks, return the logits that follow its last
        real token and each of its guesses.
        """
        self.adapters.spans = []
        row = 0
        for adapter, neighbours in itertools.groupby(work, key=lambda item: item[0]):
            start, row = row, row + sum(len(chunk.tokens) for _, chunk in neighbours)
            if adapter:
                self.adapters.spans.append((adapter, slice(start, row)))
        chunks = [chunk for _, chunk in work]
        # A mask does not hide a NaN, so the unwritten part of a new block has to be cleared.
        new = [block for chunk in chunks for block in chunk.blocks[blocks_for(chunk.start) :]]
        self._store[:, :, :, new] = 0
        ends = itertools.accumulate(len(chunk.tokens) for chunk in chunks)
        marked = itertools.compress(zip(chunks, ends, strict=True), predict)
        kept = [row for chunk, end in marked for row in range(end - chunk.guessed - 1, end)]
        logits: Tensor = self._model(
            input_ids=self._tensor([token for chunk in chunks for token in chunk.tokens])[None],
            position_ids=self._tensor([p for chunk in chunks for p in chunk.positions])[None],
            logits_to_keep=self._tensor(kept),
            use_cache=False,
            step=StepAttention(self._store, chunks),
        ).logits
        return logits[0]

    @torch.inference_mode()
    def copy(self, pairs: Sequence[tuple[Chunk, Chunk]]) -> None:
        """Give the second chunk of each pair the keys and values computed for the first."""
        for computed, same in pairs:
            for index in range(computed.start // BLOCK, len(computed.blocks)):
                source, target = computed.blocks[index], same.blocks[index]
                self._store[:, :, :, target] = self._store[:, :, :, source]

    def _tensor(self, values: list[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._store.device)


class Distribution:
    """Of the next token, after the temperature. Made once for all who draw from it."""

    def __init__(self, logits: Tensor, temperature: float) -> None:
        is_greedy = temperature < _GREEDY_BELOW
        self._logprobs = (logits.float() / (1 if is_greedy else temperature)).log_softmax(-1)
        self._cumulative = None if is_greedy else self._logprobs.exp().cumsum(-1)

    def at(self, draw: float) -> tuple[int, float]:
        """The token at quantile `draw`, and its log-probability."""
        if (cumulative := self._cumulative) is None:
            token = int(self._logprobs.argmax())
        else:
            # 1 - draw is above 0, so a token of no probability is never the first to reach it.
            token = int(torch.searchsorted(cumulative, (1 - draw) * cumulative[-1]))
            token = min(token, len(cumulative) - 1)  # only when the logits hold a NaN
        return token, float(self._logprobs[token])


def sample(logits: Tensor, temperature: float, draw: float) -> tuple[int, float]:
    return Distribution(logits, temperature).at(draw)
