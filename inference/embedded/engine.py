"""Continuous batching: requests join and leave between steps, and share what is cached."""

from __future__ import annotations

import contextlib
import logging
import math
import random
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Hashable
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from itertools import compress

from torch import Tensor

from .adapters import Adapter
from .attention import Chunk
from .blocks import BLOCK, BlockPool, blocks_for, extend_keys
from .guesses import Guesser
from .model import Distribution, ServedModel

# Bounds a step's memory, and how long a new prompt can hold up the turns being decoded.
PREFILL_TOKENS_PER_STEP = 512

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Generation:
    tokens: list[int]  # the prompt, and then what is sampled
    max_length: int
    temperature: float
    stop_tokens: Collection[int]
    rng: random.Random
    adapter: Adapter | None = None
    salt: str = ""
    logprobs: list[float] = field(default_factory=list)
    # Its result is the finish reason. Cancel it to give the request up.
    finished: Future[str] = field(default_factory=Future)
    computed: int = 0
    blocks: list[int] = field(default_factory=list)
    keys: list[bytes] = field(default_factory=list)

    @property
    def policy(self) -> str:
        return self.adapter.identity if self.adapter else "base"

    @property
    def content(self) -> Hashable:
        """Equal for two generations only if their weights, temperature and tokens are."""
        rest = self.tokens[len(self.keys) * BLOCK :]
        return self.policy, self.salt, self.temperature, *self.keys[-1:], *rest

    @property
    def blocks_to_come(self) -> int:
        return blocks_for(self.max_length) - len(self.blocks)

    def update_keys(self) -> None:
        extend_keys(self.keys, f"{self.policy}/{self.salt!a}".encode(), self.tokens)

    def add(self, token: int, logprob: float) -> None:
        self.tokens.append(token)
        self.logprobs.append(logprob)
        if not math.isfinite(logprob):
            self.finish(FloatingPointError("the model's output is not finite"))
        elif token in self.stop_tokens:
            self.finish("stop")
        elif len(self.tokens) >= self.max_length:
            self.finish("length")

    def finish(self, result: str | Exception) -> None:
        with contextlib.suppress(InvalidStateError):  # cancelled in the meantime
            if isinstance(result, Exception):
                self.finished.set_exception(result)
            else:
                self.finished.set_result(result)


class Engine:
    def __init__(self, model: ServedModel, max_sequences: int) -> None:
        self._model = model
        self._max_sequences = max_sequences
        self._pool = BlockPool(model.cache_blocks)
        self._guesser = Guesser()
        self._waiting: deque[Generation] = deque()
        self._running: list[Generation] = []
        self._changed = threading.Condition()
        self._paused = self._stopped = False
        self._prompt_tokens = self._cached_tokens = self._sampled_tokens = 0
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, generation: Generation) -> None:
        with self._changed:
            self._waiting.append(generation)
            self._changed.notify()

    def set_paused(self, paused: bool) -> None:
        """Requests stay where they are. Adapters can be loaded with or without a pause."""
        with self._changed:
            self._paused = paused
            self._changed.notify()

    def clear_cache(self) -> None:
        with self._changed:
            self._pool.forget()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join()

    def metrics(self) -> dict[str, float]:
        """Under vLLM's names."""
        return {
            "kv_cache_usage_perc": 1 - self._pool.unused / self._pool.size,
            "num_requests_running": len(self._running),
            "num_requests_waiting": len(self._waiting),
            "prefix_cache_queries_total": self._prompt_tokens,
            "prefix_cache_hits_total": self._cached_tokens,
            "generation_tokens_total": self._sampled_tokens,
        }

    def _run(self) -> None:
        while True:
            try:
                with self._changed:
                    self._retire()
                    self._changed.wait_for(self._has_work)
                    if self._stopped:
                        return
                    batch = self._schedule()
                if batch:
                    self._step(batch)
            except Exception as error:
                logger.exception("a step failed, and so did the requests in it")
                self.clear_cache()  # the step may have left shared blocks half written
                for generation in self._running:
                    generation.finish(error)

    def _has_work(self) -> bool:
        return self._stopped or (not self._paused and bool(self._running or self._waiting))

    def _retire(self) -> None:
        for generation in [g for g in self._running if g.finished.done()]:
            self._running.remove(generation)
            self._pool.release(generation.blocks)
            self._guesser.remember(generation.tokens, len(generation.logprobs))

    def _schedule(self) -> list[tuple[Generation, Chunk]]:
        batch: list[tuple[Generation, Chunk]] = []
        budget = PREFILL_TOKENS_PER_STEP
        # A request is admitted only while budget is left, so only the newest can be mid-prompt.
        while len(batch) < len(self._running) or (budget > 0 and self._admit()):
            generation = self._running[len(batch)]
            chunk = self._next_chunk(generation, budget)
            if not generation.logprobs:
                budget -= len(chunk.tokens)
            batch.append((generation, chunk))
        return sorted(batch, key=lambda item: item[0].policy)

    def _admit(self) -> bool:
        while self._waiting and self._waiting[0].finished.cancelled():
            self._waiting.popleft()
        if not self._waiting or len(self._running) >= self._max_sequences:
            return False
        generation = self._waiting[0]
        generation.update_keys()
        # The last token is always computed, since its logits are needed.
        generation.blocks = self._pool.share(
            generation.keys[: (len(generation.tokens) - 1) // BLOCK]
        )
        # Room is promised for the longest possible turn, so nothing has to be pre-empted.
        if sum(g.blocks_to_come for g in [*self._running, generation]) > self._pool.unused:
            self._pool.release(generation.blocks)
            return False
        generation.computed = len(generation.blocks) * BLOCK
        self._prompt_tokens += len(generation.tokens)
        self._cached_tokens += generation.computed
        self._running.append(self._waiting.popleft())
        return True

    def _next_chunk(self, generation: Generation, budget: int) -> Chunk:
        tokens, start = generation.tokens, generation.computed
        end = min(len(tokens), start + budget)
        room = generation.max_length - end - 1 if end == len(tokens) else 0
        guess = self._guesser.guess(tokens, room)
        blocks = blocks_for(end + len(guess))
        while len(generation.blocks) < blocks:
            generation.blocks.append(self._pool.take())
        # Published before they are computed: a layer writes all its keys before it reads any,
        # so a group's identical prompts are computed once even when they arrive together.
        self._advance(generation, end)
        return Chunk(start, tokens[start:end] + guess, generation.blocks[:blocks], len(guess))

    def _advance(self, generation: Generation, computed: int) -> None:
        generation.update_keys()
        for index in range(generation.computed // BLOCK, computed // BLOCK):
            self._pool.publish(generation.keys[index], generation.blocks[index])
        generation.computed = computed

    def _step(self, batch: list[tuple[Generation, Chunk]]) -> None:
        # The episodes of a group write the same tokens for long stretches: those are computed once.
        alike: dict[Hashable, list[tuple[Generation, Chunk]]] = defaultdict(list)
        for generation, chunk in batch:
            alike[generation.content, chunk.positions].append((generation, chunk))
        firsts = [same[0] for same in alike.values()]
        predict = [generation.computed == len(generation.tokens) for generation, _ in firsts]
        all_logits = self._model.forward([(g.adapter, chunk) for g, chunk in firsts], predict)
        self._model.copy([(same[0][1], chunk) for same in alike.values() for _, chunk in same[1:]])
        predicted = list(compress(alike.values(), predict))
        sizes = [same[0][1].guessed + 1 for same in predicted]
        with self._changed:
            for same, logits in zip(predicted, all_logits.split(sizes), strict=True):
                self._extend([generation for generation, _ in same], same[0][1], logits)

    def _extend(self, alike: list[Generation], chunk: Chunk, all_logits: Tensor) -> None:
        """Each samples on for as long as it draws the tokens that were guessed."""
        guesses = [*chunk.tokens[len(chunk.tokens) - chunk.guessed :], None]
        for guess, logits in zip(guesses, all_logits, strict=True):
            distribution = Distribution(logits, alike[0].temperature)
            for generation in alike:
                self._advance(generation, len(generation.tokens))
                generation.add(*distribution.at(generation.rng.random()))
            self._sampled_tokens += len(alike)
            if not (alike := [g for g in alike if g.tokens[-1] == guess and not g.finished.done()]):
                break
