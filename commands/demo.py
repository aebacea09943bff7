"""`viveka demo`: the server and the trainer together, on a model small enough for a laptop."""

from __future__ import annotations

import argparse
import asyncio
import os
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from ..chat import ChatFormat
from ..config import DEFAULTS_FILE, Config, default_config, load_config
from ..evaluation.runner import evaluate_episode
from ..inference.client import RolloutServer
from ..inference.hardware import visible_devices
from ..policies.in_training import served_policy
from ..scenarios.splits import load_scenarios
from ..storage.episodes import EpisodeRecord
from ..storage.runs import new_run_folder
from ..support.child import started
from ..support.errors import VivekaError
from ..support.listening import free_port
from ..support.retries import wait_until
from ..support.stopping import signals_raise_stopped
from ..training.agent import Agent
from .train import add_run_name, check_scenarios
from .transcript import both_worlds

PRESET = DEFAULTS_FILE.with_name("presets") / "demo.yaml"
TWINS = "medicines-for-mom"  # a curated pair, so it is never trained on

add_arguments = add_run_name


def run(args: argparse.Namespace, _: Config) -> int:
    began = time.monotonic()
    # Threads that spin while they wait make a busy laptop many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    config = load_config(args.config, args.overrides, preset=PRESET)
    if config.server.port == default_config().server.port:  # which a real server may be using
        overrides = [*args.overrides, f"server.port={free_port()}"]
        config = load_config(args.config, overrides, preset=PRESET)
    folder = new_run_folder(config, args.run_name or f"demo-{datetime.now():%Y%m%d-%H%M%S}")
    role = Agent(config)
    check_scenarios(config)

    print(f"Starting a rollout server for {config.model.name}", flush=True)
    with signals_raise_stopped(), _server(config) as wait_until_up:
        granted = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible_devices(config.server.gpu, granted)
        from ..training.run import check_model, load_chat, train

        check_model(config)
        chat = load_chat(role)
        wait_until_up()
        train(role, chat, folder)
        print("\nThe trained model now plays two worlds that look the same at first.", flush=True)
        print(f"\n{both_worlds(asyncio.run(_play_twins(config, chat, folder / 'adapter')))}\n")

    minutes = (time.monotonic() - began) / 60
    print(f"The demo took {minutes:.1f} minutes. Its results are in {folder}; to draw them:")
    print(f"  viveka report {shlex.quote(str(folder))}")
    return 0


async def _play_twins(config: Config, chat: ChatFormat, adapter: Path) -> list[EpisodeRecord]:
    """One episode in each world, always taking the likeliest token."""
    twins = [scenario for scenario in load_scenarios("curated", config) if scenario.pair == TWINS]
    async with served_policy(
        "demo", adapter, chat, config.changed("eval", temperature=0)
    ) as policy:
        return await asyncio.gather(*(evaluate_episode(policy, s, 0, config) for s in twins))


@contextmanager
def _server(config: Config) -> Iterator[Callable[[], None]]:
    """Starts `viveka serve`, and yields a function that waits for it."""

    def is_up() -> bool:
        server.require_status(None)
        return RolloutServer(config.server).is_healthy()

    def wait() -> None:
        if not wait_until(is_up, config.server.wait_seconds):
            raise VivekaError("the server did not start within server.wait_seconds")

    with tempfile.TemporaryDirectory() as scratch:
        (settings := Path(scratch, "config.yaml")).write_text(config.to_yaml(), encoding="utf-8")
        with started(Path(scratch), "serve", "--config", str(settings)) as server:
            try:
                yield wait
            except VivekaError:
                server.require_status(None)  # its own last words say more
                raise
