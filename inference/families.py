"""Which architectures can be trained and played, decided before any weights are loaded.

docs/setup.md has the outcome for each family.
"""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import Any

import transformers
from packaging.version import Version

from ..config import Config
from ..support.errors import InputError
from .lora_targets import lora_targets
from .weights import load_skeleton

# The last two stand for blocks that mix no tokens.
_STATELESS_LAYERS = {"full_attention", "sliding_attention", "moe", "mlp"}
# The other layers that TRL follows through a packed row, and the transformers that it needs.
_PACKED_LAYERS = {
    frozenset({"linear_attention"}): "5.15",
    frozenset({"conv"}): "5.22",
    frozenset({"hybrid", "hybrid_sliding"}): "5.24",
}
_WIDEST_PACKED_HEAD = 256
# These claim to take another attention function, but tiny models of them then fail or go wrong.
_OWN_ATTENTION = {"doge", "falcon", "nemotron", "stablelm"}
_UNEVEN_ATTENTION = {"diffllama", "hrm_text", "jetmoe"}  # not one plain call for each layer


def require_trainable(config: Config) -> None:
    """Raises InputError unless `train.mode` trains the model and `train.lora_targets` rightly."""
    if config.train.mode == "single_gpu":
        model = load_skeleton(config.model.name)
        _refuse(config, "be trained with train.mode=single_gpu", _why_no_cache(model))
        _require_one_rotation(config)
    elif config.server.engine == "embedded":
        require_packable(config)
        require_playable(config)
    else:
        require_packable(config)
    lora_targets(config)


def require_packable(config: Config) -> None:
    """For the async trainer, which forwards many episodes as one row."""
    model = load_skeleton(config.model.name)
    _refuse(config, "be trained with train.mode=async", _why_no_packing(model))
    _require_one_rotation(config)


def require_playable(config: Config) -> None:
    """For the embedded server, which also plays `viveka eval --model`."""
    model = load_skeleton(config.model.name)
    reason = _why_no_cache(model) or _why_no_own_attention(model) or _why_no_blocks(model)
    _refuse(config, "be played by the embedded server", reason)
    _require_one_rotation(config)
    length = config.episode.max_total_tokens
    if length > (room := longest_stream(config.model.name)):
        raise InputError(
            f"episode.max_total_tokens is {length}, but {config.model.name} takes at most {room}"
        )


def recurrent_layers(model: Any) -> list[str]:
    """The kinds of layer that keep something other than each token's keys and values."""
    kinds = set(getattr(_shape(model), "layer_types", None) or ()) - _STATELESS_LAYERS
    if _shape(model).model_type == "dory" or not (kinds or model._supports_default_dynamic_cache()):
        return ["recurrent"]  # Dory loops over its layers, and RWKV's config lists none
    return sorted(kinds)


def _refuse(config: Config, use: str, reason: str | None) -> None:
    if reason:
        raise InputError(f"model.name: {config.model.name} cannot {use}: {reason}")


def _why_no_cache(model: Any) -> str | None:
    if kinds := recurrent_layers(model):
        return f"it has {' and '.join(kinds)} layers, and only plain attention can be cached here"
    if getattr(_shape(model), "attn_logit_softcapping", None):
        return "it caps its attention scores, which the attention here leaves out"
    return _why_no_sinks(model)


def _why_no_packing(model: Any) -> str | None:
    if (kinds := recurrent_layers(model)) and (reason := _why_not_followed(model, kinds)):
        return f"its {' and '.join(kinds)} layers {reason}"
    if max(width for _, width in head_shapes(model)) > _WIDEST_PACKED_HEAD:
        return f"TRL's attention takes heads that are at most {_WIDEST_PACKED_HEAD} wide"
    return _why_no_sinks(model) or _why_no_own_attention(model)


def _why_not_followed(model: Any, kinds: list[str]) -> str | None:
    if needed := _PACKED_LAYERS.get(frozenset(kinds)):
        if Version(transformers.__version__) < Version(needed):
            return f"need transformers {needed} or newer, as in the GPU install"
        if not (find_spec("triton") and find_spec("trl")):
            return "need TRL's Triton kernels, which come with the GPU install"
        from trl.kernels.tree_inkling2 import patch_tree_inkling2
        from trl.trainer.async_grpo_trainer import patch_tree_ops

        if patch_tree_inkling2(model) if "hybrid" in kinds else patch_tree_ops(model, *kinds):
            return None
    return "would carry one episode into the next"


def _why_no_sinks(model: Any) -> str | None:
    if any(name.endswith(".sinks") for name, _ in model.named_parameters()):
        return "it uses attention sinks, which the attention here leaves out"
    return None


def _why_no_own_attention(model: Any) -> str | None:
    if not model._can_set_attn_implementation() or _shape(model).model_type in _OWN_ATTENTION:
        return "its attention cannot be replaced, so episodes in one row would see each other"
    return None


def _why_no_blocks(model: Any) -> str | None:
    shape = _shape(model)
    if len(head_shapes(model)) > 1 or getattr(shape, "kv_lora_rank", None):
        return "its keys and values do not have one shape in every layer"
    if not hasattr(shape, "num_key_value_heads") or shape.model_type in _UNEVEN_ATTENTION:
        return "its attention is not laid out as Llama's is"
    return None


def head_shapes(model: Any) -> set[tuple[int, int]]:
    """Each count of key heads that a layer has, with their width."""
    shape = _shape(model)
    return {
        (
            getattr(layer, "num_key_value_heads", None) or layer.num_attention_heads,
            getattr(layer, "head_dim", None) or layer.hidden_size // layer.num_attention_heads,
        )
        for layer in getattr(shape, "per_layer_config", None) or [shape]
    }


def longest_stream(name: str) -> int:
    """The most tokens that the model can be played with."""
    shape = _shape(load_skeleton(name))
    return int(_rotation_switch(shape) or getattr(shape, "max_position_embeddings", sys.maxsize))


def _rotation_switch(shape: Any) -> int | None:
    """LongRoPE rotates every token differently once any token of a pass is past a set length."""
    rope = getattr(shape, "rope_parameters", None) or {}
    is_long = rope.get("rope_type") == "longrope" and rope["short_factor"] != rope["long_factor"]
    return rope["original_max_position_embeddings"] if is_long else None


def _require_one_rotation(config: Config) -> None:
    switch = _rotation_switch(_shape(load_skeleton(config.model.name)))
    if switch and config.episode.max_total_tokens > switch:
        raise InputError(
            f"episode.max_total_tokens: {config.model.name} changes its position encoding after "
            f"{switch} tokens, which spoils what is cached; set episode.max_total_tokens={switch}"
        )


def _shape(model: Any) -> Any:
    return model.config.get_text_config()
