"""Whether the run that the settings describe can start here. No weights are loaded."""

from __future__ import annotations

import os
import random
import shutil
import socket
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache

from ..config import Config
from ..inference.check import check_server
from ..inference.client import HEALTH_SECONDS, RolloutServer
from ..inference.families import require_playable, require_trainable
from ..inference.hardware import gpu_count, resolve_dtype, visible_devices
from ..inference.launch import adapter_slots, max_lora_rank, model_folder, vllm_arguments
from ..inference.weights import load_skeleton
from ..scenarios.splits import TrainingStream
from ..support.errors import InputError
from ..training.agent import Agent
from ..training.checkpoints import KEPT
from ..training.demonstrations import demonstrate, that_fits
from ..training.memory import GIB, memory_plan, model_shape
from ..training.run import load_chat
from ..training.trl_settings import check_trl_settings
from .findings import Figure, Finding, Status

_SCENARIOS_TRIED = 64
_EPISODE_LOG_BYTES = 8000


def examine_model(config: Config) -> Finding:
    check_trl_settings(config)
    require_trainable(config)
    if config.train.mode == "async" and config.server.engine == "auto" and not gpu_count():
        require_playable(config)
    name, longest = config.model.name, config.episode.max_total_tokens
    settings = load_skeleton(name).config.get_text_config()
    if longest > (room := getattr(settings, "max_position_embeddings", longest)):
        advice = f"Set episode.max_total_tokens={room}"
        return Finding(Status.FAILED, f"{name} takes {room:,} tokens, not {longest:,}", advice)
    size = f"{model_shape(name).parameters / 1e9:.2f}B parameters"
    detail = f"{name} has {size}, and trains in {resolve_dtype(config)}"
    if _has_weights(config):
        return Finding(Status.OK, detail)
    if model_folder(config):
        advice = "Set model.name to a folder that save_pretrained wrote, or a Hugging Face name"
        return Finding(Status.FAILED, f"{name} holds no weights", advice)
    advice = "Run setup.sh with the same settings, or the first run will download them"
    return Finding(Status.WARNING, f"{detail}, but its weights are not downloaded", advice)


def _has_weights(config: Config) -> bool:
    settings = Path(config.model.name, "config.json")
    if not model_folder(config):
        settings = Path(str(try_to_load_from_cache(config.model.name, settings.name)))
    return any(any(settings.parent.glob(name)) for name in ("*.safetensors", "pytorch_model*.bin"))


def examine_template(config: Config) -> Finding:
    chat, scenarios = load_chat(Agent(config)), TrainingStream(config)
    limits = config.episode
    played = [that_fits(scenarios.draw, n, chat, limits) for n in range(_SCENARIOS_TRIED)]
    longest = max(len(demonstrate(one, chat, limits, random.Random(0)).ids) for one in played)
    detail = (
        f"the system prompt takes {len(chat.opening('')):,} tokens, and the longest of "
        f"{_SCENARIOS_TRIED} solutions ends at {longest:,} of {limits.max_total_tokens:,}"
    )
    if too_long := sum(one.id != scenarios.outline(n).id for n, one in enumerate(played)):
        advice = "Raise episode.max_total_tokens to train on them, or lower scenarios.clutter"
        return Finding(Status.WARNING, f"{detail}; {too_long} longer ones are passed over", advice)
    return Finding(Status.OK, detail)


def examine_disk(config: Config) -> Finding:
    train, shape = config.train, model_shape(config.model.name)
    # A checkpoint is three adapters large, and one more is written before the oldest goes. The
    # others are those being served, the warm start's, the best and the last.
    adapters = 3 * (KEPT + 1) + adapter_slots(config) + 3
    episodes = train.max_steps * train.prompts_per_step * train.num_generations
    run_bytes = adapters * 4 * shape.adapter_parameters(train.lora_r)
    needs = [("train.output_dir", train.output_dir, run_bytes + episodes * _EPISODE_LOG_BYTES)]
    if not (model_folder(config) or _has_weights(config)):
        needs.append(("HF_HOME", Path(constants.HF_HUB_CACHE), 2 * shape.parameters))

    details, wanted_by_disk = [], dict[int, int]()
    for setting, folder, size in needs:
        path = folder.expanduser().resolve()
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            advice = f"Set {setting} to a folder that you can write to"
            return Finding(Status.FAILED, f"nothing can be written in {nearest}", advice)
        disk, free = nearest.stat().st_dev, shutil.disk_usage(nearest).free
        wanted_by_disk[disk] = wanted = wanted_by_disk.get(disk, 0) + size
        details.append(f"{folder} needs about {size / GIB:.1f} GiB, and {free / GIB:.1f} is free")
        if wanted > free:
            advice = f"Make room, or set {setting} to a folder on another disk"
            return Finding(Status.FAILED, "; ".join(details), advice)
    return Finding(Status.OK, "; ".join(details))


def examine_server(config: Config, hint: str) -> Finding:
    """`hint` is the user's own `--config` and overrides, quoted for a shell."""
    server = config.server
    if config.train.mode == "single_gpu":
        return Finding(Status.SKIPPED, "train.mode=single_gpu has none")
    if RolloutServer(server).is_healthy():
        check_server(config, hint)
        return Finding(Status.OK, f"the one at {server.url} fits this run")
    _require_launchable(config)
    try:
        socket.create_connection((server.host, server.port), HEALTH_SECONDS).close()
    except socket.gaierror:
        raise InputError(f"server.host: no machine is called {server.host}; correct it") from None
    except OSError:
        detail = f"none is at {server.url} yet; start it with: bash serve.sh {hint}"
        return Finding(Status.OK, detail.rstrip())
    advice = "If it is the server and is still loading, wait. If not, change server.port"
    return Finding(Status.WARNING, f"something holds {server.url}, and is not ready", advice)


def _require_launchable(config: Config) -> None:
    """What `viveka serve` would refuse."""
    max_lora_rank(config)
    chosen = visible_devices(config.server.gpu, os.environ.get("CUDA_VISIBLE_DEVICES"))
    if chosen and gpu_count() and config.server.engine != "embedded":
        vllm_arguments(config, resolve_dtype(config), gpu_count())


def examine_trainer_memory(config: Config) -> Finding:
    plan = memory_plan(config)
    needed, room = plan.trainer_bytes, plan.machine.memory
    if not plan.machine.is_gpu:
        room -= plan.server_bytes
    sizes = f"rows of {plan.row_tokens:,} tokens and {plan.episodes_in_flight} episodes in flight"
    detail = f"an estimated {needed / GIB:.1f} GiB of {max(room, 0) / GIB:.1f}, with {sizes}"
    figures = [Figure("estimated GiB", needed / GIB, max(room, 0) / GIB)]
    if needed <= plan.trainer_budget:
        return Finding(Status.OK, detail, figures=figures)
    size_keys = ["row_tokens"] + ["max_inflight_episodes"] * (config.train.mode == "single_gpu")
    changes = [f"set train.{key}=auto" for key in size_keys if getattr(config.train, key) != "auto"]
    changes += ["lower episode.max_total_tokens", "choose a smaller model.name"]
    if not config.train.gradient_checkpointing:
        changes.insert(0, "set train.gradient_checkpointing=true")
    status, opening = (
        (Status.WARNING, "If it runs out") if needed <= room else (Status.FAILED, "To make it fit")
    )
    return Finding(status, detail, f"{opening}, {', or '.join(changes)}", figures)


def examine_server_memory(config: Config) -> Finding:
    if config.train.mode == "single_gpu":
        return Finding(Status.SKIPPED, "train.mode=single_gpu has no server")
    plan = memory_plan(config)
    needed, room = plan.server_bytes / GIB, plan.server_budget / GIB
    detail = (
        f"an estimated {needed:.1f} GiB of {room:.1f} to start, "
        f"and a cache of {plan.server_cache_tokens:,} tokens"
    )
    advice = "Lower episode.max_total_tokens, or choose a smaller model.name"
    if plan.uses_vllm_on_gpu:
        advice += ", or raise server.gpu_memory_utilization, or give it more GPUs with server.gpu"
    figures = [Figure("estimated GiB", needed, room)]
    if needed > room:
        return Finding(Status.FAILED, detail, advice, figures)
    return Finding(Status.OK, detail, figures=figures)
