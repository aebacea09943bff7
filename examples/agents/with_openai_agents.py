"""An agent in the OpenAI Agents SDK. It reads MODEL, OPENAI_BASE_URL and OPENAI_API_KEY."""

import os

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI

set_tracing_disabled(True)
model = OpenAIChatCompletionsModel(os.environ["MODEL"], AsyncOpenAI())


async def run(task):
    server = MCPServerStreamableHttp({"url": task.mcp_url}, client_session_timeout_seconds=60)
    async with server:
        agent = Agent(
            "assistant", instructions=task.system_prompt, model=model, mcp_servers=[server]
        )
        history, message = [], task.request
        while message is not None:
            history.append({"role": "user", "content": message})
            result = await Runner.run(agent, history, max_turns=40)
            history = result.to_input_list()
            message = await task.say(result.final_output)
