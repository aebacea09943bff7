"""Load on `viveka env-server`, over loopback: python benchmarks/env_server.py"""

from __future__ import annotations

import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

import psutil
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from viveka import oracle
from viveka.config import default_config
from viveka.env_server.tasks import Tasks

KEY = "benchmark"
EPISODES = 2048
REFUSALS = 20
Script = tuple[str, list[str]]  # a scenario's id, and the messages that solve it


def scripts() -> list[Script]:
    """Each a different task of `train`, so that the server has to generate every one."""
    tasks, written = Tasks(default_config(), KEY.encode()), []
    for task in tasks.between("train", 0, EPISODES):
        scenario = tasks.scenario(task)
        messages = [("reset", task.model_dump()), *(("step", step) for step in oracle(scenario))]
        written.append((scenario.id, [json.dumps({"type": t, "data": d}) for t, d in messages]))
    return written


async def exchange(connection: ClientConnection, message: str) -> Any:
    with suppress(ConnectionClosed):  # a refusal may be waiting to be read
        await connection.send(message)
    return json.loads(await connection.recv())["data"]


async def load(url: str, server: psutil.Process, sessions: int, episodes: list[Script]) -> None:
    waiting, waits, wrong = iter(episodes), [], 0

    async def play_episodes(connection: ClientConnection) -> None:
        nonlocal wrong
        for scenario_id, messages in waiting:
            for message in messages:
                sent = time.perf_counter()
                answer = await exchange(connection, message)
                waits.append((time.perf_counter() - sent) * 1000)
            result = answer.get("observation", {}).get("result") or {}
            wrong += (result.get("scenario_id"), answer.get("reward")) != (scenario_id, 1)

    async with AsyncExitStack() as stack:
        connections = [await stack.enter_async_context(dial(url)) for _ in range(sessions)]
        start, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        await asyncio.gather(*map(play_episodes, connections))
        seconds, cpu = time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu
        percentiles = statistics.quantiles(waits, n=100)
        print(
            f"{sessions} sessions: {len(waits) / seconds:,.0f} messages/s, "
            f"{len(episodes) / seconds:,.0f} episodes/s, "
            f"wait {percentiles[49]:.1f} ms (p99 {percentiles[98]:.1f}), "
            f"server CPU {cpu / len(waits) * 1000:.2f} ms a message, "
            f"{server.memory_info().rss / 1e6:,.0f} MB, {wrong} of {len(episodes):,} episodes wrong"
        )
        if sessions == default_config().env_server.max_sessions:
            await refusal("one session too many", lambda: refused(url, "{}", "CAPACITY_REACHED"))
    if wrong:
        raise SystemExit("some episodes did not end as they do in process")


def dial(url: str) -> connect:
    return connect(url, proxy=None, open_timeout=120)


async def refused(url: str, message: str, code: str) -> None:
    async with dial(url) as connection:
        try:
            said = (await exchange(connection, message))["code"]
        except ConnectionClosed as closed:
            said = str(closed.rcvd.code if closed.rcvd else "reset")
    if said != code:
        raise SystemExit(f"expected {code}, got {said}")


async def refusal(name: str, attempt: Callable[[], Awaitable[None]]) -> None:
    waits = []
    for _ in range(REFUSALS):
        start = time.perf_counter()
        await attempt()
        waits.append((time.perf_counter() - start) * 1000)
    print(f"refusing {name}: {statistics.median(waits):.1f} ms, connecting included")


async def measure(url: str, server: psutil.Process) -> None:
    episodes, settings = scripts(), default_config().env_server
    for sessions in (1, 16, settings.max_sessions):
        await load(url, server, sessions, episodes)
    too_long = "x" * (settings.max_message_bytes + 1)
    await refusal("a malformed message", lambda: refused(url, "[" * 100_000, "INVALID_JSON"))
    await refusal("an oversized message", lambda: refused(url, too_long, "1009"))


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # One session alone can outrun the usual limit on a client's rate.
    settings = [f"env_server.port={port}", "env_server.max_messages_a_second=1000000"]
    command = [sys.executable, "-m", "viveka", "env-server", *settings]
    environment = os.environ | {"VIVEKA_TASK_KEY": KEY}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                raise SystemExit("the server did not start")
            print(f"start: {time.perf_counter() - start:.1f} s")
            asyncio.run(measure(f"ws://127.0.0.1:{port}/ws", psutil.Process(server.pid)))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
