"""The trainer's side: wait for the server, check that it fits the run, and clear what is left.

`hint` is the trainer's own `--config` and overrides, already quoted for a shell.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import requests

from ..config import Config
from ..support.errors import VivekaError
from .launch import LOGPROBS_MODE, adapter_slots, model_folder

POLICY_PREFIX = "trl-policy-"
_REQUEST_SECONDS = 60
_POLL_SECONDS = 0.5
_REMINDER_SECONDS = 30
_REASON_LETTERS = 800  # vLLM names the modules that it cannot adapt last, after the path


class Refusal(VivekaError):
    """The server answered, with an error."""

    def __init__(self, call: str, response: requests.Response) -> None:
        try:
            reason = str(response.json()["error"]["message"])
        except (ValueError, LookupError, TypeError):
            reason = response.text
        super().__init__(f"{call} gave HTTP {response.status_code}: {reason[:_REASON_LETTERS]!r}")
        self.status = response.status_code


def wait_for_server(config: Config, hint: str) -> None:
    server = config.server
    started = time.monotonic()
    reminders = 0
    while not is_healthy(server.url, min(5, server.wait_seconds)):
        waited = time.monotonic() - started
        if waited >= server.wait_seconds:
            raise VivekaError(
                f"no server answered at {server.url} within {server.wait_seconds:g} s "
                f"(server.wait_seconds). Start it with:\n  {_serve_command(hint)}"
            )
        if waited >= reminders * _REMINDER_SECONDS:
            print(
                f"Still waiting for the server ({waited:.0f} s)"
                if reminders
                else f"Waiting for the server at {server.url}. If it is not starting yet, run "
                f"this in another terminal:\n  {_serve_command(hint)}",
                file=sys.stderr,
                flush=True,
            )
            reminders += 1
        time.sleep(_POLL_SECONDS)


def check_server(config: Config, hint: str) -> None:
    try:
        name = call_server(config, "GET", "/v1/models").json()["data"][0]["id"]
        faults = list(_mismatches(config, name, _settings(config)))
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


def reset_server(config: Config) -> None:
    """Undo what an earlier run left behind, so that this one can use the same adapter names."""
    call_server(config, "POST", "/resume")
    for name in loaded_adapters(config):
        call_server(config, "POST", "/v1/unload_lora_adapter", {"lora_name": name})
    # vLLM keys its cache on an adapter's name and path, and both may now get other weights.
    answer = call_server(config, "POST", "/reset_prefix_cache?reset_running_requests=true")
    if not answer.json()["success"]:
        raise VivekaError(f"the server at {config.server.url} cannot clear its cache; restart it")


def loaded_adapters(config: Config, seconds: float = _REQUEST_SECONDS) -> dict[str, Path]:
    """The folder of each adapter that a trainer has loaded, by name."""
    models = call_server(config, "GET", "/v1/models", seconds=seconds).json()["data"]
    return {
        model["id"]: Path(model["root"])
        for model in models
        if model.get("parent") and model["id"].startswith(POLICY_PREFIX)
    }


def served_dtype(config: Config) -> str:
    """Such as "torch.float16". It need not be the trainer's, if model.dtype is auto."""
    return str(_settings(config)["model_config"]["dtype"])


def _settings(config: Config) -> Any:
    return call_server(config, "GET", "/server_info?config_format=json").json()["vllm_config"]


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


def is_healthy(url: str, timeout: float) -> bool:
    try:
        return requests.get(f"{url}/health", timeout=timeout).ok
    except requests.RequestException:
        return False


def call_server(
    config: Config, method: str, route: str, body: Any = None, seconds: float = _REQUEST_SECONDS
) -> requests.Response:
    url = config.server.url + route
    try:
        response = requests.request(method, url, json=body, timeout=seconds)
    except requests.RequestException as error:
        raise VivekaError(f"{method} {url} got no answer ({type(error).__name__})") from None
    if not response.ok:
        raise Refusal(f"{method} {url}", response)
    return response
