"""Log-probabilities of a row's tokens, without ever holding all their logits.

TRL's own way needs Triton in the version that Unsloth pins, and Unsloth replaces it.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..tree_attention import Tree
from .model import hidden_states
from .rows import PackedRow

HEAD_TOKENS = 256  # with Qwen's vocabulary, their logits take 150 MB


def row_logprobs(model: Any, row: PackedRow, temperature: float) -> tuple[Tensor, Tensor]:
    """The log-probability and the entropy at each unmasked token, episode by episode."""
    ids, depth, subtree_end = row.tokens().to(model.device)
    predicting, predicted = row.scored().to(model.device)
    tree = Tree(depth, subtree_end) if len(row.samples) > 1 else None
    states, base = hidden_states(model, ids, tree)[predicting], model.get_base_model()
    chunks = zip(states.split(HEAD_TOKENS), ids[predicted].split(HEAD_TOKENS), strict=True)
    scores = [_score(base, *chunk, temperature) for chunk in chunks]
    logprobs, entropies, slopes = map(torch.cat, zip(*scores, strict=True))
    # The head is frozen, so the slope at each state is all that the backward pass needs of it.
    return logprobs + ((states - states.detach()).float() * slopes).sum(-1), entropies


@torch.no_grad()
def _score(
    model: Any, states: Tensor, targets: Tensor, temperature: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Each target's log-probability, the entropy, and the former's gradient by its state."""
    head, shape = model.get_output_embeddings(), model.config.get_text_config()
    scale, cap = _logit_scale(shape), getattr(shape, "final_logit_softcapping", None)
    logits = head(states.to(head.weight.dtype)).float() * scale
    if cap:
        logits = (logits / cap).tanh() * cap
    logprobs = logits.div(temperature).log_softmax(-1)
    chosen = logprobs.gather(1, targets[:, None])[:, 0]
    shares = logprobs.exp()
    entropies = torch.special.entr(shares).sum(-1)
    # Here and not after the product: near certainty, 16 bits would lose the difference.
    shares.scatter_(1, targets[:, None], chosen.expm1()[:, None])
    if cap:
        shares *= 1 - (logits / cap).square()
    slopes = (shares.to(head.weight.dtype) @ head.weight).float() * (-scale / temperature)
    return chosen, entropies, slopes


def _logit_scale(shape: Any) -> float:
    """What the model multiplies its head's output by. Each family has its own word for it."""
    if scaling := getattr(shape, "logits_scaling", None):
        return float(scaling if shape.model_type == "hyperclovax" else 1 / scaling)
    return getattr(shape, "logit_scale", None) or getattr(shape, "output_multiplier", None) or 1.0
