"""An agent in pydantic-ai. It reads MODEL, OPENAI_BASE_URL and OPENAI_API_KEY."""

import os

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel

Agent.instrument_all(False)
model = OpenAIChatModel(os.environ["MODEL"])


async def run(task):
    tools = MCPToolset(task.mcp_url, init_timeout=60)
    agent = Agent(model, instructions=task.system_prompt, toolsets=[tools])
    async with agent:
        history, message = [], task.request
        while message is not None:
            result = await agent.run(message, message_history=history)
            history = result.all_messages()
            message = await task.say(result.output)
