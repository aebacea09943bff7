"""The embedded server's decoding, which also plays `viveka eval --model`, against a full pass."""

from __future__ import annotations

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from ..config import Config
from ..inference.embedded.engine import Engine, Generation
from ..inference.embedded.model import ServedModel
from ..inference.hardware import device_name
from .findings import REPORT, Figure, Finding
from .random_model import (
    FLOAT32_GAP,
    free_memory,
    load_plain,
    mean_gap,
    plain_logprobs,
    random_model,
    rounding_limit,
    sixteen_bit_types,
)
from .workbench import Workbench

_TURN_TOKENS = 32
_OWN_PROMPT_TOKENS = (5, 16, 27, 40)  # after the shared ones, so they end all over a block


def check_decoding(bench: Workbench) -> Finding:
    config, draws = random_model(bench), random.Random(0)
    ids = range(bench.shape.vocabulary)
    shared = draws.choices(ids, k=bench.prompt_tokens)
    prompts = [shared + draws.choices(ids, k=count) for count in _OWN_PROMPT_TOKENS]
    figures = []
    for dtype in ("float32", *sixteen_bit_types()):
        turns = _decode(config, dtype, prompts)
        decoded = torch.tensor([logprob for turn in turns for logprob in turn.logprobs])
        truth, limit = _full_pass(config, "float32", turns), FLOAT32_GAP
        if dtype != "float32":
            limit = rounding_limit(mean_gap(_full_pass(config, dtype, turns), truth))
        figures.append(Figure(f"{dtype} log-probability gap", mean_gap(decoded, truth), limit))
    detail = "the embedded server's decoding matches a full pass in float32"
    return Finding.of(figures, detail, f"Evaluate only in a model.dtype that passed. {REPORT}")


def _decode(config: Config, dtype: str, prompts: Sequence[list[int]]) -> list[Generation]:
    free_memory()
    turns = [
        Generation(list(prompt), len(prompt) + _TURN_TOKENS, 1.0, (), random.Random(seed))
        for seed, prompt in enumerate(prompts)
    ]
    engine = Engine(ServedModel(config, dtype, device_name()), config.server.max_sequences)
    try:
        for turn in turns:
            engine.submit(turn)
        for turn in turns:
            turn.finished.result()
    finally:
        engine.stop()
    return turns


@torch.no_grad()
def _full_pass(config: Config, dtype: str, turns: Sequence[Generation]) -> Tensor:
    model = load_plain(config, dtype)
    spans = ((turn.tokens, range(len(turn.tokens))[-_TURN_TOKENS:]) for turn in turns)
    return torch.cat([plain_logprobs(model, *span) for span in spans]).cpu()
