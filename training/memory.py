"""How much memory a run needs, and the sizes that follow from it. docs/setup.md has the method.

Sizes come from total memory, never from what is free, so every process and every resume agrees.
What loads transformers or TRL is imported late, because Unsloth has to come first.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from ..config import Config
from ..inference.hardware import Machine, this_machine
from ..inference.launch import adapter_slots
from ..support.errors import InputError
from ..support.terminal import one_line

GIB = 2**30
# The rest is for CUDA itself, the head's tiles of logits and fragmentation.
_USABLE_SHARE = {"gpu": 0.85, "cpu": 0.7}
_ROW_STEP = 1024
_LONGEST_ROW = 32768  # by here the system prompt's share of a row is small, so little is gained
_ADAPTER_BYTES = 16  # a weight, its gradient and Adam's two moments, all in float32
_FOUR_BIT_BYTES = 0.52  # with the scales
_VLLM_WORKSPACE = 2 * GIB  # activations and CUDA graphs
# Of episode.max_total_tokens: the system prompt, which episodes share, and what each one adds.
_PROMPT_SHARE, _OWN_SHARE = 0.5, 0.25


def row_tokens(config: Config) -> int:
    """`train.row_tokens`, with `auto` decided."""
    chosen = config.train.row_tokens
    return chosen if isinstance(chosen, int) else memory_plan(config).row_tokens


def episodes_in_flight(config: Config) -> int:
    """`train.max_inflight_episodes`, with `auto` decided."""
    chosen = config.train.max_inflight_episodes
    return chosen if isinstance(chosen, int) else memory_plan(config).episodes_in_flight


def memory_plan(config: Config) -> MemoryPlan:
    in_4_bits = config.train.mode == "single_gpu" and find_spec("bitsandbytes") is not None
    machine = this_machine(config)
    return MemoryPlan(config, model_shape(config.model.name), machine, in_4_bits and machine.is_gpu)


@dataclass(frozen=True)
class ModelShape:
    """Exact for Llama and its like, but for norms and biases; near enough for the others."""

    layers: int
    width: int
    heads: int
    key_heads: int
    head_width: int
    feed_forward: int
    vocabulary: int
    is_tied: bool
    experts: int = 1
    active_experts: int = 1

    @classmethod
    def of(cls, model_config: Any) -> ModelShape:
        text = model_config.get_text_config()

        def first(*names: str, otherwise: int) -> int:
            values = (getattr(text, name, None) for name in names)
            return next((v for v in values if isinstance(v, int) and v > 0), otherwise)

        width: int = text.hidden_size
        heads = first("num_attention_heads", otherwise=1)
        return cls(
            layers=text.num_hidden_layers,
            width=width,
            heads=heads,
            key_heads=first("num_key_value_heads", otherwise=heads),
            head_width=first("head_dim", otherwise=width // heads),
            feed_forward=first("moe_intermediate_size", "intermediate_size", otherwise=4 * width),
            vocabulary=text.vocab_size,
            is_tied=bool(getattr(model_config, "tie_word_embeddings", False)),
            experts=first("num_local_experts", "num_experts", "n_routed_experts", otherwise=1),
            active_experts=first("num_experts_per_tok", otherwise=1),
        )

    @property
    def query_width(self) -> int:
        return self.heads * self.head_width

    @property
    def key_width(self) -> int:
        return self.key_heads * self.head_width

    @property
    def active_feed_forward(self) -> int:
        return self.active_experts * self.feed_forward

    @property
    def cache_values(self) -> int:
        """One token's keys and values, over all layers."""
        return self.layers * 2 * self.key_width

    @property
    def embedding_parameters(self) -> int:
        return self.vocabulary * self.width * (1 if self.is_tied else 2)

    @property
    def layer_parameters(self) -> int:
        attention = 2 * (self.query_width + self.key_width)
        return self.layers * self.width * (attention + 3 * self.experts * self.feed_forward)

    @property
    def parameters(self) -> int:
        return self.embedding_parameters + self.layer_parameters

    def adapter_parameters(self, rank: int) -> int:
        """Of a LoRA on all seven linear layers, which is the most that one is given."""
        sides = 7 * self.width + 2 * (self.query_width + self.key_width) + 3 * self.feed_forward
        return self.layers * rank * sides


@cache
def model_shape(name: str) -> ModelShape:
    from transformers import AutoConfig

    try:
        return ModelShape.of(AutoConfig.from_pretrained(name))
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"model.name: cannot load {name}: {one_line(str(error))}") from None


@dataclass(frozen=True)
class MemoryPlan:
    """A run on one machine, in bytes. The server's GPU is taken to be like the trainer's."""

    config: Config
    shape: ModelShape
    machine: Machine
    in_4_bits: bool = False

    @property
    def row_tokens(self) -> int:
        if isinstance(chosen := self.config.train.row_tokens, int):
            return chosen
        fitting = (self.trainer_budget - self.training_bytes(0)) // self._bytes_a_trained_token
        return min(max(fitting // _ROW_STEP, 1) * _ROW_STEP, _LONGEST_ROW)

    @property
    def episodes_in_flight(self) -> int:
        train = self.config.train
        if isinstance(chosen := train.max_inflight_episodes, int):
            return chosen
        group = train.num_generations
        a_step = train.prompts_per_step * group
        if train.mode == "single_gpu":
            room = self.trainer_budget - self._playing_bytes(0)
            fitting = room // (self._playing_bytes(1) - self._playing_bytes(0))
            return min(fitting // group * group or fitting, a_step) if fitting > 0 else 1
        longest = self.config.episode.max_total_tokens
        fitting = int((self.server_cache_tokens - _PROMPT_SHARE * longest) / (_OWN_SHARE * longest))
        useful = (train.max_staleness + 1) * a_step  # more would be stale before their step
        # A full cache makes the server queue, not fail, and a group is of no use until it is whole.
        return min(max(fitting, group), useful, self.config.server.max_sequences)

    @property
    def trainer_budget(self) -> int:
        if self.machine.is_gpu:
            return int(self.machine.memory * _USABLE_SHARE["gpu"])
        return int(self.machine.memory * _USABLE_SHARE["cpu"]) - self.server_bytes

    @property
    def trainer_bytes(self) -> int:
        """The peak. An episode is never split, so a row can be as long as the longest."""
        longest = self.config.episode.max_total_tokens
        training = self.training_bytes(max(self.row_tokens, longest))
        if self.config.train.mode == "single_gpu":
            return max(training, self._playing_bytes(self.episodes_in_flight))
        return training

    def training_bytes(self, tokens: int) -> int:
        """The peak of one forward and backward pass."""
        adapter = self.shape.adapter_parameters(self.config.train.lora_r) * _ADAPTER_BYTES
        return self._weight_bytes + adapter + tokens * self._bytes_a_trained_token

    @property
    def uses_vllm_on_gpu(self) -> bool:
        return self.machine.is_gpu and self.config.server.engine != "embedded"

    @property
    def server_budget(self) -> int:
        server = self.config.server
        if not self.uses_vllm_on_gpu:
            return self.machine.memory
        gpus = max(1, len(server.gpu.replace(",", " ").split()))
        return int(gpus * self.machine.memory * server.gpu_memory_utilization)

    @property
    def server_bytes(self) -> int:
        """The least that the server can start with. vLLM then fills its budget with cache."""
        if self.config.train.mode == "single_gpu":
            return 0
        longest = self.config.episode.max_total_tokens
        tokens = longest if self.uses_vllm_on_gpu else self.server_cache_tokens
        return self._server_fixed_bytes + tokens * self.shape.cache_values * self._server_itemsize

    @property
    def server_cache_tokens(self) -> int:
        a_token = self.shape.cache_values * self._server_itemsize
        if self.uses_vllm_on_gpu:
            return max(0, self.server_budget - self._server_fixed_bytes) // a_token
        from ..inference.embedded.model import CACHE_BYTES

        longest = self.config.episode.max_total_tokens
        affordable = max(CACHE_BYTES // a_token, longest)
        return min(affordable, longest * (self.config.server.max_sequences + 1))

    @property
    def _server_itemsize(self) -> int:
        return 2 if self.uses_vllm_on_gpu else self.machine.itemsize

    @property
    def _server_fixed_bytes(self) -> int:
        adapter = self.shape.adapter_parameters(self.config.train.lora_r)
        values = self.shape.parameters + adapter_slots(self.config) * adapter
        return values * self._server_itemsize + (_VLLM_WORKSPACE if self.uses_vllm_on_gpu else 0)

    @property
    def _weight_bytes(self) -> int:
        shape, size = self.shape, self.machine.itemsize
        each = _FOUR_BIT_BYTES if self.in_4_bits else size
        return int(shape.layer_parameters * each) + shape.embedding_parameters * size

    @property
    def _bytes_a_trained_token(self) -> int:
        shape, size = self.shape, self.machine.itemsize
        # What one layer keeps for its backward pass, and the gradients that pass through it.
        kept = 4 * shape.active_feed_forward * size + 31 * shape.width
        passing = 8 * shape.active_feed_forward
        if self.config.train.mode == "single_gpu" or size == 4 or not self.machine.is_gpu:
            kept += self._portable_attention_bytes
        if self.config.train.gradient_checkpointing:
            return shape.layers * shape.width * size + kept + passing
        return shape.layers * kept + passing

    @property
    def _portable_attention_bytes(self) -> int:
        """Each block of queries keeps a mask, and a copy of the keys and values that it sees."""
        from .tree_attention import BLOCK_TOKENS

        queries = BLOCK_TOKENS["cuda" if self.machine.is_gpu else "cpu"]
        seen = (_PROMPT_SHARE + _OWN_SHARE / 2) * self.config.episode.max_total_tokens
        a_key = 1 + 2 * self.shape.query_width / queries
        if not self.machine.is_gpu and self.machine.dtype == "bfloat16":
            a_key += self.shape.heads  # there it keeps the attention's weights too
        return int(seen * a_key * self.machine.itemsize)

    def _playing_bytes(self, episodes: int) -> int:
        """The single-GPU decoder pads every episode to the longest, and copies its cache a turn."""
        from .single_gpu.decoder import PREFILL_TOKENS

        shape, longest = self.shape, self.config.episode.max_total_tokens
        cache = (2 * shape.cache_values + 2 * shape.query_width) * self.machine.itemsize
        scores = 2 * 4 * shape.heads * PREFILL_TOKENS  # before and after the softmax, in float32
        return self.training_bytes(0) + longest * (scores + episodes * cache)
