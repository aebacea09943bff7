"""A Hugging Face model in this process, batched by the embedded server's engine."""

from __future__ import annotations

import asyncio
import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..chat import ChatFormat
from ..config import Config, default_config
from ..env.environment import offered_tools, system_prompt
from ..env.loop import Player
from ..env.scenario import Scenario
from ..inference.hardware import has_gpu, resolve_dtype
from ..inference.launch import VLLM_LORA_RANKS
from ..rollout import Sampled
from ..support.errors import InputError
from ..support.terminal import one_line
from .base import PolicyError, TurnPolicy
from .tokens import TokenPolicy, require_room

if TYPE_CHECKING:
    from ..inference.embedded.engine import Engine

LONGEST_SCENARIO = 32_768  # tokens; a scenario's own limit is honoured up to this


class LocalPolicy(TurnPolicy):
    """Neither torch nor the weights are loaded until it is entered."""

    _engine: Engine
    _tokens: TokenPolicy

    def __init__(self, model: str, adapter: Path | None, config: Config) -> None:
        if adapter and not (adapter / "adapter_config.json").is_file():
            raise InputError(f"--adapter: {adapter} has no adapter_config.json")
        settings, template_kwargs = config.eval, config.model.chat_template_kwargs
        super().__init__(
            f"{model}+{adapter}" if adapter else model,
            kind="local",
            weights_hash=hash_of_weights(Path(model)),
            adapter_hash=adapter and hash_of_weights(adapter),
            dtype=config.model.dtype,
            temperature=settings.temperature,
            max_turn_tokens=settings.max_turn_tokens,
            # Only when set, so that a folder from before this setting is still the same run.
            **({"chat_template_kwargs": template_kwargs} if template_kwargs else {}),
        )
        self._adapter_folder = adapter
        self._config = config.changed("model", name=model).changed(
            "train", lora_r=VLLM_LORA_RANKS[-1]
        )

    async def __aenter__(self) -> Self:
        from transformers.utils.logging import disable_progress_bar

        from ..inference.embedded.engine import Engine
        from ..inference.embedded.model import ServedModel
        from ..inference.families import longest_stream, require_playable

        config, settings = self._config, self._config.eval
        disable_progress_bar()
        if folder := self._adapter_folder:
            require_plain_adapter(folder)
        with model_explained("For a model behind an API or a server of its own, add --base-url."):
            require_playable(config)
            self._chat = load_chat(config.model.name, config)
            require_room(self._chat, "", config.episode)
            longest = config.episode.max_total_tokens
            if longest == default_config().episode.max_total_tokens:
                longest = min(LONGEST_SCENARIO, longest_stream(config.model.name))
            roomy = config.changed("episode", max_total_tokens=longest)
            model = ServedModel(roomy, resolve_dtype(config), "cuda" if has_gpu() else "cpu")
        with adapter_explained():
            self._adapter = model.adapters.read(folder) if folder else None
        self._engine = Engine(model, config.server.max_sequences)
        limits = config.episode.model_copy(update={"max_turn_tokens": settings.max_turn_tokens})
        sampling = {
            "temperature": settings.temperature,
            "max_tokens": settings.max_turn_tokens,
            "seed": settings.seed,
        }
        self._tokens = TokenPolicy(self.name, self._chat, self._sample, limits, sampling, longest)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._engine.stop()

    def tokens_written(self) -> int:
        return int(self._engine.metrics()["generation_tokens_total"])

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        return self._tokens.start(scenario, chance)

    async def _sample(self, ids: list[int], room: int, seed: int) -> Sampled:
        from ..inference.embedded.engine import Generation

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


def load_chat(model: str, config: Config) -> ChatFormat:
    prompt, tools = system_prompt(config.episode), offered_tools(config.episode)
    return ChatFormat.load(model, prompt, config.model.chat_template_kwargs, tools)


def require_plain_adapter(folder: Path) -> None:
    """What can be refused before the model's weights load."""
    from ..inference.adapter_format import read_settings, read_weights

    try:
        read_weights(folder, read_settings(folder))
    except (OSError, ValueError) as error:
        raise InputError(f"--adapter: {folder}: {error}") from None


@contextmanager
def adapter_explained() -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        raise InputError(f"--adapter: {error}") from None


@contextmanager
def model_explained(*hints: str) -> Iterator[None]:
    """Here the model is named by a flag. A fault of another setting passes as it is."""
    try:
        yield
    except InputError as error:
        if "model.name" not in str(error):
            raise
        problem = str(error).removeprefix("model.name: ").replace("model.name", "--model")
        raise InputError("\n".join([f"--model: {problem}", *hints])) from None


def hash_of_weights(folder: Path) -> str | None:
    """So that a folder that was trained again is not taken for the model that began the run."""
    if not folder.is_dir():
        return None
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*config.json")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
