"""A program for --agent-command. It reads MODEL, OPENAI_BASE_URL and OPENAI_API_KEY."""

import asyncio
import json
import os
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from openai import OpenAI


async def main():
    chat = [
        {"role": "system", "content": os.environ["VIVEKA_SYSTEM_PROMPT"]},
        {"role": "user", "content": sys.stdin.read().strip()},
    ]
    ask = OpenAI().chat.completions.create
    async with (
        streamable_http_client(os.environ["VIVEKA_MCP_URL"]) as streams,
        ClientSession(*streams[:2]) as session,
    ):
        await session.initialize()
        listed = (await session.list_tools()).model_dump(by_alias=True)["tools"]
        tools = [{"type": "function", "function": declared(tool)} for tool in listed]
        while True:
            reply = ask(model=os.environ["MODEL"], messages=chat, tools=tools).choices[0].message
            if not reply.tool_calls:
                return reply.content or ""
            chat.append(reply)
            for call in reply.tool_calls:
                name, arguments = call.function.name, json.loads(call.function.arguments)
                text = (await session.call_tool(name, arguments)).content[0].text
                chat.append({"role": "tool", "tool_call_id": call.id, "content": text})


def declared(tool):
    return {
        "name": tool["name"],
        "description": tool["description"],
        "parameters": tool["inputSchema"],
    }


print(asyncio.run(main()))
