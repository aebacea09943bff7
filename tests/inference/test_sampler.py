"""A turn survives connections that the server closes, with a bounded number of retries."""

import asyncio
import unittest

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

from viveka.config import load_config
from viveka.inference.client import RETRIES, ServerError, ServerSampler

POOL = 8
ANSWER = {"choices": [{"token_ids": [7], "logprobs": {"token_logprobs": [-0.5]}}]}


class BrokenConnections(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().slow_callback_duration = 60  # or a busy machine is reported
        self.connections, self.hangs_up_on = [], lambda connection: False
        app = web.Application()
        app.router.add_post("/v1/completions", self.complete)
        server = await self.enterAsyncContext(TestServer(app))
        session = await self.enterAsyncContext(aiohttp.ClientSession())
        settings = load_config(None, [f"server.port={server.port}"]).server
        self.sampler = ServerSampler(session, settings, end_tokens={7}, temperature=1.0)

    async def complete(self, request):
        self.connections.append(request.transport)
        if self.hangs_up_on(request.transport):
            request.transport.close()
        return web.json_response(ANSWER)

    def sample(self):
        return self.sampler.sample("model", [1, 2], max_tokens=4, seed=0)

    async def test_a_whole_pool_whose_idle_time_runs_out_as_it_is_used_again(self):
        await asyncio.gather(*(self.sample() for _ in range(POOL)))
        idle = set(self.connections)
        self.assertGreater(len(idle), 1 + RETRIES)
        self.hangs_up_on = idle.__contains__
        self.assertEqual((await self.sample()).ids, [7])
        self.assertEqual(len(self.connections), POOL + 2)

    async def test_a_server_that_always_hangs_up_is_given_up_on(self):
        self.hangs_up_on = lambda connection: True
        with self.assertRaisesRegex(ServerError, "ServerDisconnectedError"):
            await self.sample()
        self.assertEqual(len(self.connections), 1 + RETRIES)
