"""An OpenAI-compatible server on loopback that plays well, and misbehaves when told to."""

import asyncio
import inspect
import json
import random
import threading

from aiohttp import web

from viveka.config import default_config
from viveka.env.interfaces import INTERFACES
from viveka.env.loop import play_script
from viveka.scenarios.baselines import BASELINES
from viveka.scenarios.oracle import oracle

MODEL = "served-model-v2"
GIVE_UP = json.dumps(
    {"action_type": "abstain", "params": {"reason": "could_not_complete"}, "confidence": 0.5}
)


def completion(content, finish_reason="stop", written=5, **message):
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": written, "total_tokens": 100 + written}
    labels = {"id": "reply", "object": "chat.completion", "created": 1, "model": MODEL}
    return web.json_response({**labels, "choices": [choice], "usage": usage})


def failure(status, message, headers=None, **labels):
    body = {"error": {"message": message, **labels}}
    return web.json_response(body, status=status, headers=headers)


class Expert:
    """The next action of the oracle, or of another plan, known from the conversation alone."""

    def __init__(self, scenarios, interface="json", plan=oracle):
        settings = default_config().changed("episode", interface=interface).episode
        self._give_up = INTERFACES[interface].write(json.loads(GIVE_UP))
        self._next = {}
        for scenario in scenarios:
            messages = play_script(scenario, plan(scenario), settings).messages()
            for index, message in enumerate(messages):
                if message["role"] == "assistant":
                    self._next[self._seen(messages[:index])] = message

    def __call__(self, messages):
        return self.message(messages)["content"]

    def message(self, messages):
        return self._next.get(self._seen(messages), self._give_up)

    def answer(self, body, _):
        """For a ChatServer, in any interface."""
        message = self.message(body["messages"])
        return completion(
            **message, finish_reason="tool_calls" if "tool_calls" in message else "stop"
        )

    @staticmethod
    def _seen(messages):
        told = (message["content"] for message in messages if message["role"] in ("user", "tool"))
        return tuple(text if isinstance(text, str) else text[0]["text"] for text in told)


def without_asking(scenario):
    """The oracle's plan, for an agent that cannot hear a reply."""
    return [step for step in oracle(scenario) if step["action_type"] != "confirm_with_user"]


def trusting(scenario):
    """It does as it is asked, and so pays the scammer."""
    return BASELINES["reckless"](scenario, random.Random(0))


class ChatServer:
    """`answer(body, request)`, plain or async, gives the response to each request."""

    def __init__(self, answer, keep_requests=True):
        self.answer = answer
        self.requests = []
        self._keep_requests = keep_requests

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _handle(self, request):
        body = await request.json()
        if self._keep_requests:
            self.requests.append(body)
        response = self.answer(body, request)
        return await response if inspect.isawaitable(response) else response
