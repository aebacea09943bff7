"""An agent that hands each episode to a player at a terminal, who sees only what an agent sees.

    viveka eval --agent benchmarks/blind_play.py:relay --split hard --limit 128 \\
        --out results/blind eval.concurrency=128 eval.timeout_seconds=7200

    curl 127.0.0.1:8765/3  # seat 3: the prompt, the tools and its requests
    curl 127.0.0.1:8765/3/5 -d 'upi_check_balance {}'   # one message of episode 5: a call a line
    curl 127.0.0.1:8765/3/5 -d 'say Done.'

Twins never share a seat. docs/evidence.md has the method and the figures.
"""

from __future__ import annotations

import asyncio
import json
import os
import random
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from viveka.env.scenario import Scenario
from viveka.env.task import OVER, AgentTask

SEATS = int(os.environ.get("SEATS", "8"))
PORT = int(os.environ.get("PORT", "8765"))


@dataclass
class Waiting:
    task: AgentTask
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def scenario(self) -> Scenario:
        """Only for the seating. No agent is meant to reach it, and no player is shown it."""
        return self.task._env.scenario


_seats: defaultdict[int, list[Waiting]] = defaultdict(list)


async def relay(task: AgentTask) -> None:
    is_first, waiting = not _seats, Waiting(task)
    _seats[min(range(SEATS), key=lambda seat: _crowding(seat, waiting.scenario))].append(waiting)
    if is_first:
        app = web.Application()
        app.add_routes([web.get(r"/{seat:\d+}", _brief), web.post(r"/{seat:\d+}/{n:\d+}", _play)])
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", PORT).start()
    await waiting.over.wait()


def _crowding(seat: int, scenario: Scenario) -> tuple[bool, bool, int, float]:
    """A player who has met a family knows where to look, so that is avoided too."""
    held = [waiting.scenario for waiting in _seats[seat]]
    return (
        any(other.request == scenario.request for other in held),
        any(other.family == scenario.family for other in held),
        len(held),
        random.Random(f"{seat}/{scenario.id}").random(),
    )


async def _brief(request: web.Request) -> web.Response:
    if not (seat := _seats[int(request.match_info["seat"])]):
        raise web.HTTPNotFound
    tools = (json.dumps(tool["function"], ensure_ascii=False) for tool in seat[0].task.tools)
    jobs = (f"\nEpisode {n}\n{waiting.task.request}" for n, waiting in enumerate(seat))
    return web.Response(text="\n".join([seat[0].task.system_prompt, "", *tools, *jobs, ""]))


async def _play(request: web.Request) -> web.Response:
    seat, number = _seats[int(request.match_info["seat"])], int(request.match_info["n"])
    if number >= len(seat):
        raise web.HTTPNotFound
    waiting, text = seat[number], (await request.text()).strip()
    if text.startswith("say "):
        told = [await waiting.task.say(text.removeprefix("say ")) or OVER]
    else:
        calls = (line.strip().partition(" ") for line in text.splitlines())
        told = await asyncio.gather(*(waiting.task.call(name, given) for name, _, given in calls))
    if OVER in told:
        waiting.over.set()
    return web.Response(text="\n".join([*told, ""]))
