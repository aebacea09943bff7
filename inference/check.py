"""The trainer's side: wait for the server, and check that it fits the run.

`hint` is the trainer's own `--config` and overrides, already quoted for a shell.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from typing import Any

from ..config import Config
from ..support.errors import VivekaError
from ..support.retries import wait_until
from .client import RolloutServer
from .launch import LOGPROBS_MODE, adapter_slots, model_folder

_REMINDER_SECONDS = 30


def wait_for_server(config: Config, hint: str) -> None:
    server, started, reminders = config.server, time.monotonic(), 0

    def is_up() -> bool:
        nonlocal reminders
        if RolloutServer(server).is_healthy():
            return True
        if (waited := time.monotonic() - started) >= reminders * _REMINDER_SECONDS:
            first = (
                f"Waiting for the server at {server.url}. If it is not starting yet, run this in "
                f"another terminal:\n  {_serve_command(hint)}"
            )
            again = f"Still waiting for the server ({waited:.0f} s)"
            print(again if reminders else first, file=sys.stderr, flush=True)
            reminders += 1
        return False

    if not wait_until(is_up, server.wait_seconds):
        raise VivekaError(
            f"no server answered at {server.url} within {server.wait_seconds:g} s "
            f"(server.wait_seconds). Start it with:\n  {_serve_command(hint)}"
        )


def check_server(config: Config, hint: str) -> None:
    try:
        server = RolloutServer(config.server)
        faults = list(_mismatches(config, server.models()[0]["id"], server.launch_settings()))
    except VivekaError as error:
        faults = [f"it does not report its settings: {error}"]
    except (ValueError, LookupError, TypeError):
        faults = ["it is not a rollout server; if it has to stay, change server.port"]
    if faults:
        listed = "".join(f"  - {fault}\n" for fault in faults)
        raise VivekaError(
            f"the server at {config.server.url} does not fit this run:\n{listed}"
            f"Stop it, and start it again with:\n  {_serve_command(hint)}"
        )


def _mismatches(config: Config, name: str, info: dict[str, Any]) -> Iterator[str]:
    model, lora, train = info["model_config"], info["lora_config"], config.train
    folder = model_folder(config)
    if name != config.model.name:
        yield f"it serves {name!r}, but model.name is {config.model.name!r}"
    elif folder and model["model"] != folder:
        yield f"it serves {model['model']!r}, but model.name is the folder {folder!r}"
    dtype = model["dtype"].removeprefix("torch.")
    if config.model.dtype not in ("auto", dtype):
        yield f"its weights are {dtype}, but model.dtype is {config.model.dtype}"
    if model["max_model_len"] < config.episode.max_total_tokens:
        yield (
            f"it takes {model['max_model_len']} tokens, "
            f"but episode.max_total_tokens is {config.episode.max_total_tokens}"
        )
    if model["logprobs_mode"] != LOGPROBS_MODE:
        yield f"it reports {model['logprobs_mode']}, but training needs {LOGPROBS_MODE}"
    if info["parallel_config"]["data_parallel_size"] > 1:
        yield "it is data-parallel, so an adapter would reach only one of its replicas"
    if lora is None:
        yield "LoRA is not enabled"
        return
    if lora["max_lora_rank"] < train.lora_r:
        yield f"it takes ranks up to {lora['max_lora_rank']}, but train.lora_r is {train.lora_r}"
    if lora["max_loras"] < adapter_slots(config):
        yield (
            f"it has {lora['max_loras']} adapter slots, "
            f"but train.max_staleness={train.max_staleness} needs {adapter_slots(config)}"
        )
    if lora.get("target_modules"):
        yield f"it applies adapters only to {lora['target_modules']}"


def _serve_command(hint: str) -> str:
    return f"bash serve.sh {hint}".rstrip()
