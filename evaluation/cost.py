"""What an evaluation will cost, what it has cost, and when to stop spending."""

from __future__ import annotations

import json
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..config import Config, EvalSettings
from ..env.environment import offered_tools, system_prompt
from ..env.loop import play_script
from ..env.messages import shown_text
from ..env.scenario import Scenario
from ..scenarios.oracle import oracle
from ..support.errors import InputError

SCENARIOS_TRIED = 200
# Fitted to SmolLM2's tokenizer on `sealed`, the only one measured; see docs/evidence.md.
BYTES_A_TOKEN = 3.25
TOKENS_A_MESSAGE = 5  # of the chat template's own


def cost(tokens: Mapping[str, int | None], settings: EvalSettings) -> float | None:
    """None without prices or counts. Tokens not known to be cached are at the full price."""
    read, written = tokens.get("prompt"), tokens.get("completion")
    full, writing = settings.prompt_price, settings.completion_price
    if read is None or written is None or full is None or writing is None:
        return None
    saving = 0 if settings.cached_price is None else full - settings.cached_price
    return (read * full - (tokens.get("cached") or 0) * saving + written * writing) / 1e6


@dataclass(frozen=True)
class Forecast:
    episodes: int
    requests: int
    prompt: int
    repeated: int  # of the prompt tokens, those that an earlier request also began with
    completion: int


def forecast(scenarios: Sequence[Scenario], episodes: int, config: Config) -> Forecast:
    """For a model that takes the oracle's steps, and does not reason."""
    tools = offered_tools(config.episode)
    shared = _size(system_prompt(config.episode) + (json.dumps(tools) if tools else ""))
    counts = []
    for scenario in random.Random(0).sample(scenarios, min(len(scenarios), SCENARIOS_TRIED)):
        used, length, cached = Counter[str](), shared, shared
        for message in play_script(scenario, oracle(scenario), config.episode).messages():
            size = _size(shown_text(message))
            if message["role"] == "assistant":
                used.update(requests=1, prompt=length, repeated=cached, completion=size)
                cached = length
            length += size
        counts.append(used)
    kinds = ("requests", "prompt", "repeated", "completion")
    return Forecast(episodes, *(round(episodes * fmean(c[k] for c in counts)) for k in kinds))


def _size(text: str) -> int:
    return round(len(text.encode()) / BYTES_A_TOKEN) + TOKENS_A_MESSAGE


class Budget:
    """Of the whole folder, so that running a command again cannot spend it twice."""

    def __init__(self, settings: EvalSettings) -> None:
        if settings.cost_budget and cost({"prompt": 0, "completion": 0}, settings) is None:
            raise InputError("eval.cost_budget needs eval.prompt_price and eval.completion_price")
        self._settings = settings
        self.is_set = bool(settings.token_budget or settings.cost_budget)
        self.stopped: str | None = None

    def allows_more(self, spent: Counter[str], is_all_known: bool) -> bool:
        tokens, money = self._settings.token_budget, self._settings.cost_budget
        used = spent["prompt"] + spent["completion"]
        paid = cost({"prompt": 0, "completion": 0, **spent}, self._settings) or 0
        if self.is_set and not is_all_known:
            self.stopped = "this policy reports no token counts, so no budget can be kept; unset it"
        elif tokens and used >= tokens:
            self.stopped = f"{used:,} tokens have used up eval.token_budget={tokens}; raise it"
        elif money and paid >= money:
            self.stopped = f"a cost of {paid:,.2f} has used up eval.cost_budget={money:g}; raise it"
        return self.stopped is None
