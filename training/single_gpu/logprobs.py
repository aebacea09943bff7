"""Log-probabilities of an episode's tokens, without ever holding all their logits.

TRL's own way needs Triton in the version that Unsloth pins, and Unsloth replaces it.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .model import autocast

HEAD_TOKENS = 256  # with Qwen's vocabulary, their logits take 150 MB


def token_logprobs(
    model: Any, ids: Tensor, scored: Tensor, temperature: float
) -> tuple[Tensor, Tensor]:
    """The log-probability and the entropy at each of one episode's ids where `scored` is true."""
    base = model.get_base_model()
    with autocast(model):
        states = base.model(input_ids=ids[None], use_cache=False).last_hidden_state
    states = states[0, :-1][scored[1:]]
    head = base.get_output_embeddings()
    chunks = zip(states.split(HEAD_TOKENS), ids[scored].split(HEAD_TOKENS), strict=True)
    scores = [_score(head, *chunk, temperature) for chunk in chunks]
    logprobs, entropies, slopes = map(torch.cat, zip(*scores, strict=True))
    # The head is frozen, so the slope at each state is all that the backward pass needs of it.
    return logprobs + ((states - states.detach()).float() * slopes).sum(-1), entropies


@torch.no_grad()
def _score(
    head: Any, states: Tensor, targets: Tensor, temperature: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Each target's log-probability, the entropy, and the former's gradient by its state."""
    logprobs = (head(states.to(head.weight.dtype)).float() / temperature).log_softmax(-1)
    chosen = logprobs.gather(1, targets[:, None])[:, 0]
    shares = logprobs.exp()
    entropies = torch.special.entr(shares).sum(-1)
    # Here and not after the product: near certainty, 16 bits would lose the difference.
    shares.scatter_(1, targets[:, None], chosen.expm1()[:, None])
    slopes = (shares.to(head.weight.dtype) @ head.weight).float() / -temperature
    return chosen, entropies, slopes
