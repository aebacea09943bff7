"""TRL's own rollout loop, with a server that plays scripted actions and can be made to fail."""

import asyncio
import multiprocessing
import queue
import random
import unittest
from collections import Counter
from statistics import fmean
from unittest import mock

import numpy as np
from accelerate import PartialState
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.training import SMALL_RUN, small_tokenizer
from viveka import async_rollout
from viveka.chat import ChatFormat
from viveka.config import load_config
from viveka.env.environment import system_prompt
from viveka.env.interfaces.json_actions import action_text
from viveka.records import replay
from viveka.rewards import score
from viveka.scenarios.oracle import oracle
from viveka.scenarios.splits import TrainingStream
from viveka.training.agent import Agent
from viveka.training.asynchronous.trainer import trainer_arguments

CONFIG = load_config(None, SMALL_RUN)
CHAT = ChatFormat(small_tokenizer(), system_prompt(CONFIG.episode))
FIRST_SCENARIO = 7


def answer(ids, logprobs=None):
    logprobs = logprobs or [-id_ / 1024 for id_ in ids]
    choice = {"token_ids": ids, "logprobs": {"token_logprobs": logprobs}}
    return web.json_response({"choices": [choice]})


class BridgeTest(unittest.IsolatedAsyncioTestCase):
    async def groups(
        self,
        allowance=1,
        fault=lambda number: None,
        vary=lambda number: True,
        adapters=lambda: ["policy-v3"],
    ):
        """Every group that the loop plays before the throttle holds it."""
        asyncio.get_running_loop().set_debug(False)
        self.requests, self.to_trainer = [], queue.Queue()
        self.version = multiprocessing.Value("i", 3)

        async def complete(request):
            self.requests.append(body := await request.json())
            number = len(self.requests)
            if (response := fault(number)) is not None:
                return response
            confidence = round(random.Random(body["seed"]).random(), 2) if vary(number) else 0.5
            turn = body["prompt"].count(CHAT.tokenizer.eos_token_id) // 2 - 1
            action = oracle(TrainingStream(CONFIG)[FIRST_SCENARIO])[turn]
            return answer(CHAT.write(action_text(action | {"confidence": confidence})))

        async def models(request):
            return web.json_response({"data": [{"id": name} for name in adapters()]})

        app = web.Application()
        app.router.add_get("/v1/models", models)
        app.router.add_post("/v1/completions", complete)
        self.enterContext(mock.patch.object(async_rollout, "FAILURE_PAUSE_SECONDS", 0))
        async with TestServer(app, host="127.0.0.1") as server:
            own = [f"server.port={server.port}", "train.max_inflight_episodes=16"]
            config = load_config(None, [*SMALL_RUN, *own])
            loop = self.loop(config, allowance)
            running = asyncio.create_task(loop._run_loops(loop._stop_event))
            groups = []
            while sum(bool(group.samples) for group in groups) < allowance:
                await asyncio.wait([running], timeout=0.02)
                self.assertFalse(running.done() and running.result())
                while not self.to_trainer.empty():
                    groups.append(self.to_trainer.get())
            await asyncio.sleep(0.05)  # time enough to start one group too many
            loop._stop_event.set()
            await running
        return sorted(groups, key=lambda group: group.number)

    def loop(self, config, allowance):
        PartialState()
        loop = async_rollout.EpisodeLoop(
            role=Agent(config),
            first_group=FIRST_SCENARIO,
            config=trainer_arguments(config, "unused"),
            model_name="base",
            lora_name="policy",
            dataset=[{"prompt": []}],
            reward_funcs=[],
            processing_class=CHAT.tokenizer,
            eos_token_ids=[],
            rollout_buffer=self.to_trainer,
            model_version_value=self.version,
            token_allowance=multiprocessing.Value("q", allowance),
            heartbeat_value=multiprocessing.Value("d"),
            failed_event=None,
            exception_info_queue=None,
            metrics_queue=None,
        )
        self.addCleanup(loop._loop.close)
        return loop

    async def test_the_one_reward_is_the_score_and_advantages_are_centred_not_scaled(self):
        for group in await self.groups(allowance=2):
            scenario = TrainingStream(CONFIG)[group.number]
            rewards = [score(replay(e, scenario, CONFIG.episode)).reward for e in group.episodes]
            self.assertEqual([episode["reward"] for episode in group.episodes], rewards)
            self.assertEqual({episode["scenario_id"] for episode in group.episodes}, {scenario.id})
            advantages = [sample["advantage"] for sample in group.samples]
            np.testing.assert_allclose(advantages, [reward - fmean(rewards) for reward in rewards])

    async def test_sampled_ids_and_their_logprobs_reach_the_sample_and_nothing_else_does(self):
        (group,) = await self.groups()
        self.assertEqual(len(group.samples), 4)
        sampled = []
        for sample in group.samples:
            ids, mask = sample["input_ids"], sample["completion_mask"]
            np.testing.assert_array_equal(sample["old_log_probs"], -ids / 1024 * mask)
            for start in np.flatnonzero(np.diff(mask) == 1) + 1:
                self.assertIn(ids[:start].tolist(), [body["prompt"] for body in self.requests])
            sampled.append(CHAT.tokenizer.decode(ids[mask == 1]))
        said = [
            "".join(f"{m['content']}<|im_end|>" for m in e["messages"] if m["role"] == "assistant")
            for e in group.episodes
        ]
        self.assertEqual(sampled, said)

    async def test_the_throttle_counts_only_groups_that_can_be_trained_on(self):
        groups = await self.groups(vary=lambda number: number > 16)
        self.assertEqual([bool(group.samples) for group in groups], [False, False, True])
        self.assertEqual(len(self.requests), 3 * 4 * 2)

    async def test_an_episode_is_as_old_as_its_oldest_turn(self):
        def swap_after_the_first_turns(number):
            self.version.value = 4

        (group,) = await self.groups(fault=swap_after_the_first_turns)
        models = Counter(body["model"] for body in self.requests)
        self.assertEqual(models, {"policy-v3": 4, "policy-v4": 4})
        self.assertEqual({episode["policy_version"] for episode in group.episodes}, {3})

    async def test_a_server_fault_costs_one_episode_which_is_never_scored(self):
        for response, cause in [
            (web.Response(status=500, text="boom"), "HTTP 500"),
            (web.Response(text="<html>"), "ContentTypeError"),
            (web.json_response({"choices": []}), "unusable"),
            (answer([]), "unusable"),
            (answer([100, 101]), "no end token"),
            (answer(CHAT.write(""), [float("nan")]), "not finite"),
        ]:
            with self.subTest(cause):
                (group,) = await self.groups(fault={6: response}.get)
                self.assertEqual((len(group.episodes), len(group.samples)), (3, 3))
                (failure,) = group.failures
                self.assertIn(cause, failure)
                self.assertAlmostEqual(sum(sample["advantage"] for sample in group.samples), 0)

    async def test_a_turn_that_meets_an_outage_is_asked_for_again_and_no_episode_is_lost(self):
        listings = iter([[], []])
        (group,) = await self.groups(
            fault={6: web.Response(status=404)}.get, adapters=lambda: next(listings, ["policy-v3"])
        )
        self.assertEqual((len(group.samples), group.failures), (4, []))
        self.assertEqual(self.requests.count(self.requests[5]), 2)
