"""Agents for runner.py that only call a tool through MCP, until the episode runs out of turns.

They share a process and a core with the server, so their own work counts against it.
"""

import aiohttp
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from viveka.config import default_config
from viveka.env.task import AgentTask

CALLS = range(default_config().episode.max_turns)
TOOL = "upi_list_contacts"


async def by_http(task: AgentTask) -> None:
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": TOOL}}
    headers = {"Accept": "application/json"}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        for _ in CALLS:
            async with session.post(task.mcp_url, json=body) as response:
                await response.json()


async def by_sdk(task: AgentTask) -> None:
    async with (
        streamable_http_client(task.mcp_url) as streams,
        ClientSession(streams[0], streams[1]) as session,
    ):
        await session.initialize()
        for _ in CALLS:
            await session.call_tool(TOOL, {})
