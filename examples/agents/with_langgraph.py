"""An agent in LangGraph. It reads MODEL, OPENAI_BASE_URL and OPENAI_API_KEY."""

import os

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from langchain_openai import ChatOpenAI
from langsmith import configure

configure(enabled=False)  # no tracing
model = ChatOpenAI(model=os.environ["MODEL"])


async def run(task):
    client = MultiServerMCPClient({"services": {"transport": "http", "url": task.mcp_url}})
    async with client.session("services") as session:
        graph = create_agent(model, await load_mcp_tools(session), system_prompt=task.system_prompt)
        history, message = [], task.request
        while message is not None:
            state = await graph.ainvoke({"messages": [*history, ("user", message)]})
            history = state["messages"]
            message = await task.say(history[-1].text)
