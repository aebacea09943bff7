"""The endpoint policy, against a server that shows each fault in turn."""

import asyncio
import os
import random
import socket
import time
import unittest
from email.utils import formatdate
from unittest import mock

from aiohttp import web

from tests.support.basics import sample_of_families
from tests.support.chat_server import GIVE_UP, MODEL, ChatServer, Expert, completion, failure
from viveka.config import default_config
from viveka.env.environment import system_prompt
from viveka.evaluation.runner import Outage, run_episodes
from viveka.policies import endpoint
from viveka.policies.endpoint import EndpointPolicy
from viveka.policies.endpoint_address import EndpointAddress
from viveka.policies.endpoint_faults import http_fault
from viveka.support.errors import InputError, VivekaError

SCENARIOS = sample_of_families(2, "upi")[:6]
EXPERT = Expert(SCENARIOS)
KEY = "sk-test-1234567890"


def expertly(body, _=None):
    return completion(EXPERT(body["messages"]))


def first(*responses):
    """Each function answers one request; after them the server plays well."""
    waiting = list(responses)
    return lambda body, request: (waiting.pop(0) if waiting else expertly)(body, request)


def always(*arguments, **keywords):
    return lambda *_: failure(*arguments, **keywords)


def saying(*arguments, **keywords):
    return lambda *_: completion(*arguments, **keywords)


class EndpointTest(unittest.TestCase):
    def setUp(self):
        self.enterContext(mock.patch.object(endpoint, "FIRST_BACKOFF_SECONDS", 0.001))
        self.enterContext(mock.patch.object(endpoint, "QUOTA_SECONDS", 0))
        self.logger = self.enterContext(mock.patch.object(endpoint, "logger"))
        self.enterContext(mock.patch.dict(os.environ, OPENAI_API_KEY=KEY))
        self.server = self.enterContext(ChatServer(expertly))

    def play(self, answer, count=1, url=None, **settings):
        self.server.answer = answer
        self.server.requests.clear()
        config = default_config()
        config = config.model_copy(update={"eval": config.eval.model_copy(update=settings)})
        self.episodes, self.errors = [], []
        tries = [(SCENARIOS[n % len(SCENARIOS)], n // len(SCENARIOS)) for n in range(count)]

        async def run():
            async with EndpointPolicy("asked", url or self.server.url, config.eval) as policy:
                await run_episodes(policy, tries, config, self.episodes.append, self.errors.append)

        asyncio.run(run())
        return [episode["outcome"] for episode in self.episodes]

    def test_sends_the_training_prompt_and_records_what_answered(self):
        keys = set()

        def answer(body, request):
            keys.add(request.headers["Authorization"])
            return expertly(body)

        self.assertEqual(self.play(answer), ["solved"])
        (episode,), requests = self.episodes, self.server.requests
        prompt = {"role": "system", "content": system_prompt(default_config().episode)}
        self.assertEqual(requests[-1]["messages"], [prompt, *episode["messages"][:-1]])
        self.assertEqual((episode["model"], keys), (MODEL, {f"Bearer {KEY}"}))
        self.assertEqual(episode["tokens"]["prompt"], 100 * len(requests))
        self.assertEqual(episode["tokens"]["completion"], 5 * len(requests))

    def test_keeps_exactly_the_configured_number_in_flight(self):
        load = {"now": 0, "most": 0}

        async def answer(*_):
            load["now"] += 1
            load["most"] = max(load.values())
            while load["most"] < 3:
                await asyncio.sleep(0.001)
            await asyncio.sleep(0.005)
            load["now"] -= 1
            return completion(GIVE_UP)

        self.assertEqual(len(self.play(answer, 12, concurrency=3, timeout_seconds=5)), 12)
        self.assertEqual(load["most"], 3)
        self.assertEqual(len({request["seed"] for request in self.server.requests}), 12)

    def test_passing_faults_leave_no_trace_in_the_episode(self):
        def hang_up(_, request):
            request.transport.abort()
            return web.Response()

        faults = {
            "500": always(500, "oops"),
            "shared cache": always(500, "Context size has been exceeded."),
            "429": always(429, "slow down", {"Retry-After": "soon"}),
            "hang-up": hang_up,
            "html": lambda *_: web.Response(text="<html>gateway</html>"),
            "no choices": lambda *_: web.json_response({"choices": []}),
            "null choices": lambda *_: web.json_response({"choices": None}),
            "error in a 200": always(200, "provider fell over", code=502),
            "aborted": saying('{"action', "abort"),
        }
        self.play(expertly)
        clean = self.episodes
        for name, fault in faults.items():
            with self.subTest(name):
                self.play(first(expertly, fault, fault))
                self.assertEqual((self.episodes, self.errors), (clean, []))

    def test_lasting_faults_are_errors_and_never_episodes(self):
        faults = [
            (always(503, "overloaded"), "HTTP 503: overloaded", 3),
            (always(429, "slow down"), "HTTP 429", 3),
            (always(400, "no", code="content_filter"), "HTTP 400", 1),
            (always(403, "your input was flagged"), "HTTP 403", 1),
            (saying(None, "content_filter"), "content filter", 1),
            (saying("x" * endpoint.MAX_ANSWER_BYTES), "answer over", 1),
        ]
        for fault, message, requests in faults:
            with self.subTest(message):
                self.assertEqual(self.play(fault, max_retries=2), [])
                self.assertIn(message, self.errors[0]["error"])
                self.assertEqual(len(self.server.requests), requests)

    def test_a_time_out_is_an_error(self):
        self.assertEqual(self.play(lambda *_: asyncio.sleep(60), timeout_seconds=0.01), [])
        self.assertIn("eval.timeout_seconds", self.errors[0]["error"])
        self.logger.warning.assert_called_once()

    def test_an_outage_stops_the_run(self):
        with self.assertRaisesRegex(Outage, "16 errors in a row: HTTP 503"):
            self.play(always(503, "down"), 500, concurrency=2, max_retries=0)
        self.assertLess(len(self.server.requests), 20)

    def test_retry_after_holds_back_later_episodes_too(self):
        times = []

        def timed(*arguments):
            times.append(time.monotonic())
            return answer(*arguments)

        for max_retries, solved in ((1, 2), (0, 1)):
            times.clear()
            answer = first(always(429, "slow down", {"Retry-After": "0.15"}))
            outcomes = self.play(timed, 2, concurrency=1, max_retries=max_retries)
            self.assertEqual(outcomes, ["solved"] * solved)
            self.assertGreaterEqual(times[1] - times[0], 0.15)

    def test_retry_after_may_be_a_date(self):
        header = {"Retry-After": formatdate(time.time() + 100, usegmt=True)}
        self.assertAlmostEqual(http_fault(429, header, b"", ()).wait, 100, delta=10)

    def test_a_rate_limit_costs_no_retries_while_others_are_answered(self):
        policy = EndpointPolicy("asked", self.server.url, default_config().eval)
        refusals = iter(range(20))

        def answer(*_):
            policy._answers += 1  # as another episode's answer would
            return completion("hi") if next(refusals, None) is None else failure(429, "queue")

        async def ask():
            async with policy:
                return await policy.start(SCENARIOS[0], random.Random(0))(
                    [{"role": "user", "content": "hi"}]
                )

        self.server.answer = answer
        with mock.patch.object(endpoint, "LONGEST_BACKOFF_SECONDS", 0.001):
            self.assertEqual(asyncio.run(ask()).message["content"], "hi")

    def test_a_wrong_key_name_or_account_fails_without_a_retry(self):
        faults = [
            (always(401, f"Incorrect API key: {KEY}"), InputError, r"OPENAI_API_KEY.*: \*\*\*$"),
            (always(400, "API key not valid."), InputError, "refused access"),
            (always(404, "The model `asked` does not exist."), InputError, "does not serve"),
            (always(400, "asked is not a valid model ID"), InputError, "does not serve"),
            (always(307, "moved", {"Location": self.server.url}), InputError, "--base-url"),
            (always(429, "pay up", code="insufficient_quota"), VivekaError, "no credit"),
            (always(429, "tomorrow", {"Retry-After": "86400"}), VivekaError, "1,440 minutes"),
        ]
        for fault, kind, message in faults:
            with self.subTest(message):
                with self.assertRaisesRegex(kind, message):
                    self.play(fault, 6, concurrency=1)
                self.assertEqual((len(self.server.requests), self.errors), (1, []))

    def test_an_endpoint_that_is_down_from_the_start_fails_at_once(self):
        with socket.socket() as closed, self.assertRaisesRegex(VivekaError, "cannot reach"):
            closed.bind(("127.0.0.1", 0))
            self.play(expertly, 6, url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        self.assertEqual(self.errors, [])

    def test_silence_is_the_models_own_invalid_action(self):
        for content in (None, "", [], "\n"):
            with self.subTest(content):
                answer = saying(content, reasoning_content=GIVE_UP)
                self.assertEqual(self.play(answer), ["invalid"])
                history = self.server.requests[-1]["messages"]
                self.assertTrue(all(message["content"].strip() for message in history))

    def test_reads_reasoning_models(self):
        shapes = [
            lambda text: f"<think>{GIVE_UP}</think>\n```json\n{text}\n```",
            lambda text: [
                {"type": "thinking", "thinking": GIVE_UP},
                {"type": "text", "text": text},
            ],
            lambda text: f"\ud83d {text}",
        ]
        for shape in shapes:

            def answer(body, _, shape=shape):
                return completion(shape(EXPERT(body["messages"])))

            self.assertEqual(self.play(answer), ["solved"])

    def test_counts_turns_that_thought_past_their_limit(self):
        answer = saying(None, "length", written=64)
        self.assertEqual(self.play(answer, max_turn_tokens=64), ["invalid"])
        self.assertEqual(self.episodes[0]["tokens"]["turns_cut_short"], 3)

    def test_gives_up_each_refused_parameter_once(self):
        def answer(body, _):
            if "max_tokens" in body:
                return failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
            if "temperature" in body:
                return failure(400, "Only the default is supported.", param="temperature")
            if "seed" in body:
                return web.json_response({"detail": [{"loc": ["body", "seed"]}]}, status=422)
            return expertly(body)

        self.assertEqual(self.play(answer, 2, concurrency=1), ["solved"] * 2)
        self.assertEqual(self.episodes[1]["sampling"], {"max_completion_tokens": 4096})
        turns = sum(len(episode["turns"]) for episode in self.episodes)
        self.assertEqual(len(self.server.requests), turns + 3)

    def test_keeps_a_parameter_that_was_not_the_trouble(self):
        refusal = always(400, "bad request, with temperature=0")
        self.assertEqual(self.play(first(refusal, refusal), 2, concurrency=1), ["solved"])
        self.assertEqual(self.episodes[0]["sampling"]["temperature"], 0)

    def test_a_full_context_is_the_token_limit(self):
        overflow = always(400, "This model's maximum context length is 4096 tokens.")
        ran_out = saying('{"action_ty', "length")
        for answer in (first(expertly, overflow, overflow), first(expertly, ran_out)):
            self.assertEqual((self.play(answer), self.errors), (["unsolved"], []))
            self.assertEqual(self.episodes[0]["ending"], "token_limit")
            self.assertEqual(len(self.episodes[0]["turns"]), 1)
        with self.assertRaisesRegex(InputError, "the prompt alone overflows"):
            self.play(overflow)

    def test_a_context_too_short_for_the_longest_turn_is_still_used(self):
        overflow = always(400, "'max_tokens' is too large. The maximum context length is 4096.")
        outcomes = self.play(lambda body, _: overflow() if "max_tokens" in body else expertly(body))
        self.assertEqual(outcomes, ["solved"])

    def test_credentials_in_the_url_are_sent_and_never_shown(self):
        def echo(_, request):
            said = [request.headers["Authorization"], request.query["key"], "p@ssword\x1b[2J"]
            self.assertEqual(said[:2], ["Basic bWU6cEBzc3dvcmQ=", "query-secret"])
            return failure(500, " ".join(said))

        url = self.server.url.replace("//", "//me:p%40ssword@") + "?key=query-secret"
        self.play(echo, url=url, max_retries=0)
        self.assertEqual(self.errors[0]["error"], "HTTP 500: Basic *** *** *** [2J")
        identity = EndpointPolicy("asked", url, default_config().eval).identity
        self.assertEqual(identity["base_url"], self.server.url)

    def test_reads_a_base_url_as_people_write_it(self):
        root = self.server.url.removesuffix("/v1")
        for ending in ("", "/", "/v1", "/v1/ ", "/v1/chat/completions"):
            self.assertEqual(
                str(EndpointAddress(root + ending, "").url), f"{root}/v1/chat/completions"
            )
        for wrong in ("localhost:8000", "http://", "http://me:secret@127.0.0.1:port"):
            with self.assertRaisesRegex(InputError, "^--base-url: expected an address [^@]*$"):
                EndpointAddress(wrong, "")
