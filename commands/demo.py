"""`viveka demo`: the server and the trainer together, on a model small enough for a laptop."""

from __future__ import annotations

import argparse
import asyncio
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp

from ..config import DEFAULTS_FILE, Config, default_config, load_config
from ..env.environment import Environment
from ..inference.check import call_server
from ..inference.hardware import visible_devices
from ..inference.sampler import ServerSampler
from ..records import episode_record
from ..rewards import score
from ..rollout import ChatFormat, play
from ..scenarios.splits import load_scenarios
from ..storage.runs import new_run_folder
from ..support.errors import VivekaError
from ..support.stopping import signals_raise_stopped
from ..training.agent import Agent
from .train import add_run_name, check_scenarios
from .transcript import both_worlds

PRESET = DEFAULTS_FILE.with_name("presets") / "demo.yaml"
TWINS = "medicines-for-mom"  # a curated pair, so it is never trained on

add_arguments = add_run_name


def run(args: argparse.Namespace, _: Config) -> int:
    started = time.monotonic()
    # Threads that spin while they wait make a busy laptop many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    config = load_config(args.config, args.overrides, preset=PRESET)
    if config.server.port == default_config().server.port:  # which a real server may be using
        overrides = [*args.overrides, f"server.port={_free_port()}"]
        config = load_config(args.config, overrides, preset=PRESET)
    folder = new_run_folder(config, args.run_name or f"demo-{datetime.now():%Y%m%d-%H%M%S}")
    check_scenarios(config)

    print(f"Starting a rollout server for {config.model.name}", flush=True)
    with signals_raise_stopped(), _server(config) as wait_until_up:
        granted = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible_devices(config.server.gpu, granted)
        from ..training.run import check_model, load_chat, train

        check_model(config)
        chat = load_chat(Agent(config))
        wait_until_up()
        train(Agent(config), chat, folder)
        print("\nThe trained model now plays two worlds that look the same at first.", flush=True)
        print(f"\n{both_worlds(asyncio.run(_play_twins(config, chat, folder / 'adapter')))}\n")

    minutes = (time.monotonic() - started) / 60
    print(f"The demo took {minutes:.1f} minutes. Its results are in {folder}; to draw them:")
    print(f"  viveka report {shlex.quote(str(folder))}")
    return 0


async def _play_twins(config: Config, chat: ChatFormat, adapter: Path) -> list[dict[str, Any]]:
    """One episode in each world, always taking the likeliest token."""
    files = {"lora_name": "demo", "lora_path": str(adapter.resolve())}
    call_server(config, "POST", "/v1/load_lora_adapter", files)
    twins = [scenario for scenario in load_scenarios("curated", config) if scenario.pair == TWINS]
    envs = [Environment(scenario, config.episode) for scenario in twins]
    async with aiohttp.ClientSession() as session:
        sampler = ServerSampler(session, config.server, chat.end_tokens, temperature=0)
        sample = partial(sampler.sample, "demo", seed=0)
        await asyncio.gather(*(play(env, chat, sample, config.episode) for env in envs))
    return [episode_record(env.episode, score(env.episode, config.reward)) for env in envs]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _server(config: Config) -> Iterator[Callable[[], None]]:
    """Starts `viveka serve`, and yields a function that waits for it. It is always stopped."""
    with tempfile.TemporaryDirectory() as scratch:
        settings, log = Path(scratch, "config.yaml"), Path(scratch, "server.log")
        settings.write_text(config.to_yaml(), encoding="utf-8")
        with log.open("wb") as output:
            server = subprocess.Popen(
                [sys.executable, "-m", "viveka", "serve", "--config", str(settings)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            yield lambda: _wait_until_up(server, config)
        except VivekaError as error:
            said = log.read_text(encoding="utf-8", errors="replace")[-2000:].strip()
            if server.poll() is None:
                raise
            raise VivekaError(f"{error}\nThe server's last output:\n{said}") from None
        finally:
            server.kill()  # it holds nothing to save, and this cannot be interrupted halfway
            server.wait()


def _wait_until_up(server: subprocess.Popen[bytes], config: Config) -> None:
    deadline = time.monotonic() + config.server.wait_seconds
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection((config.server.host, config.server.port), timeout=1).close()
        except OSError:
            time.sleep(0.2)
        else:
            return
    raise VivekaError("the server did not start")
