"""What a server must offer for a given config, and vLLM's launch line that offers it."""

from __future__ import annotations

from pathlib import Path

from ..config import Config
from ..support.errors import InputError

VLLM_LORA_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)
VLLM_ENVIRONMENT = {
    "VLLM_SERVER_DEV_MODE": "1",  # /pause, /resume, /server_info and /reset_prefix_cache
    "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
    "VLLM_NO_USAGE_STATS": "1",
}
# The trainer compares its own log-probabilities with these, after the temperature.
LOGPROBS_MODE = "processed_logprobs"


def model_folder(config: Config) -> str | None:
    """The full path if `model.name` is a folder, since a relative one depends on the terminal."""
    path = Path(config.model.name)
    return str(path.resolve()) if path.is_dir() else None


def max_lora_rank(config: Config) -> int:
    for rank in VLLM_LORA_RANKS:
        if rank >= config.train.lora_r:
            return rank
    raise InputError(f"train.lora_r: the server takes ranks up to {VLLM_LORA_RANKS[-1]}")


def adapter_slots(config: Config) -> int:
    """Every version that may still be sampled, the one being loaded, and one being evaluated."""
    return config.train.max_staleness + 3


def vllm_arguments(config: Config, dtype: str, gpus: int) -> list[str]:
    """What follows `python` to start vLLM. With no GPUs, that is its CPU build."""
    server = config.server
    if gpus and dtype == "float32":  # its LoRA kernels take 16-bit weights only
        if config.model.dtype != "auto":
            raise InputError(
                "model.dtype: on a GPU, vLLM serves adapters in bfloat16 or float16 only; "
                "for float32 use server.engine=embedded"
            )
        dtype = "float16"
    flags: dict[str, object] = {
        "model": model_folder(config) or config.model.name,
        "served-model-name": config.model.name,
        "host": server.host,
        "port": server.port,
        "dtype": dtype,
        "max-model-len": config.episode.max_total_tokens,
        "max-num-seqs": server.max_sequences,
        "max-lora-rank": max_lora_rank(config),
        "max-loras": adapter_slots(config),
        "logprobs-mode": LOGPROBS_MODE,
        "generation-config": "vllm",  # not the model's own top_k, top_p and penalties
    }
    switches = ["enable-lora", "enable-prefix-caching", "disable-uvicorn-access-log"]
    if gpus:
        flags["gpu-memory-utilization"] = server.gpu_memory_utilization
        flags["tensor-parallel-size"] = gpus
    else:
        flags["distributed-executor-backend"] = "uni"
        # That build crashes on a request with a seed whose prompt is split across steps.
        flags["max-num-batched-tokens"] = max(config.episode.max_total_tokens, server.max_sequences)
        switches += ["enforce-eager", "no-enable-chunked-prefill"]
    return [
        "-m",
        "vllm.entrypoints.launchers.api_server.entry",
        *(f"--{name}={value}" for name, value in flags.items()),
        *(f"--{name}" for name in switches),
    ]
