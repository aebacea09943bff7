"""A Hugging Face model in this process, batched by the embedded server's engine."""

from __future__ import annotations

import asyncio
import hashlib
import random
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..config import Config
from ..env.prompt import system_prompt
from ..env.scenario import Scenario
from ..errors import InputError
from ..rollout import ChatFormat, Sampled
from ..serving.hardware import has_gpu, resolve_dtype
from ..serving.launch import VLLM_LORA_RANKS
from ..terminal import one_line
from .policies import Player, Policy, PolicyError
from .token_policy import TokenPolicy

if TYPE_CHECKING:
    from ..serving.engine import Engine


class LocalPolicy(Policy):
    """Neither torch nor the weights are loaded until it is entered."""

    _engine: Engine
    _tokens: TokenPolicy

    def __init__(self, model: str, adapter: Path | None, config: Config) -> None:
        if adapter and not (adapter / "adapter_config.json").is_file():
            raise InputError(f"--adapter: {adapter} has no adapter_config.json")
        settings = config.eval
        super().__init__(
            f"{model}+{adapter}" if adapter else model,
            kind="local",
            weights_hash=_weights_hash(Path(model)),
            adapter_hash=adapter and _weights_hash(adapter),
            dtype=config.model.dtype,
            temperature=settings.temperature,
            max_turn_tokens=settings.max_turn_tokens,
        )
        self._adapter_folder = adapter
        self._config = config.model_copy(
            update={
                "model": config.model.model_copy(update={"name": model}),
                "train": config.train.model_copy(update={"lora_r": VLLM_LORA_RANKS[-1]}),
            }
        )

    async def __aenter__(self) -> Self:
        from transformers.utils.logging import disable_progress_bar

        from ..serving.engine import Engine
        from ..serving.model import ServedModel

        config, settings = self._config, self._config.eval
        disable_progress_bar()
        try:
            self._chat = ChatFormat.load(config.model.name, system_prompt(config.episode))
            model = ServedModel(config, resolve_dtype(config), "cuda" if has_gpu() else "cpu")
        except InputError as error:
            problem = str(error).removeprefix("model.name: ")
            hint = "For a model behind an API or a server of its own, add --base-url."
            raise InputError(f"--model: {problem}\n{hint}") from None
        folder = self._adapter_folder
        try:
            self._adapter = model.adapters.read(folder) if folder else None
        except OSError as error:
            raise InputError(f"--adapter: {error}") from None
        self._engine = Engine(model, config.server.max_sequences)
        limits = config.episode.model_copy(update={"max_turn_tokens": settings.max_turn_tokens})
        sampling = {
            "temperature": settings.temperature,
            "max_tokens": settings.max_turn_tokens,
            "seed": settings.seed,
        }
        self._tokens = TokenPolicy(self.name, self._chat, self._sample, limits, sampling)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._engine.stop()

    def start(self, scenario: Scenario, system_prompt: str, chance: random.Random) -> Player:
        return self._tokens.start(scenario, system_prompt, chance)

    async def _sample(self, ids: list[int], room: int, seed: int) -> Sampled:
        from ..serving.engine import Generation

        generation = Generation(
            tokens=list(ids),
            max_length=len(ids) + room,
            temperature=self._config.eval.temperature,
            stop_tokens=self._chat.end_tokens,
            rng=random.Random(seed),
            adapter=self._adapter,
        )
        self._engine.submit(generation)
        try:
            await asyncio.wrap_future(generation.finished)
        except Exception as error:
            raise PolicyError(one_line(f"generation failed: {error}")) from error
        return Sampled(generation.tokens[len(ids) :])


def _weights_hash(folder: Path) -> str | None:
    """So that a folder that was trained again is not taken for the model that began the run."""
    if not folder.is_dir():
        return None
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*config.json")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
