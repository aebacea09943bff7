"""The endpoint policy, against a server that shows each fault in turn."""

import asyncio
import json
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
from viveka.policies.completions import read_completion
from viveka.policies.endpoint import EndpointPolicy
from viveka.policies.endpoint_address import EndpointAddress
from viveka.policies.endpoint_faults import Cause, http_fault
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


def choosing(usage=None, **choice):
    body = {"choices": [{"message": {"content": None}, **choice}], "usage": usage}
    return lambda *_: web.json_response(body)


def fault_of(status, message, **labels):
    return http_fault(
        status, {}, json.dumps({"error": {"message": message, **labels}}).encode(), ()
    )


class WordingTest(unittest.TestCase):
    def test_each_providers_words_for_a_full_context(self):
        for said in (
            "prompt is too long: 213462 tokens > 200000 maximum",
            "Input is too long for requested model.",
            "Your input exceeds the context window of this model",
            "Input tokens exceed the configured limit of 272000 tokens",
            "The input token count (1196265) exceeds the maximum number of tokens allowed",
            "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
            "Please reduce the length of the messages or completion",
            "the request exceeds the available context size, try increasing it",
            "prompt token count of 9000 exceeds the limit of 8192",
            "Your request exceeded model token limit: 8192",
            "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
        ):
            self.assertIs(fault_of(400, said).cause, Cause.CONTEXT_FULL, said)

    def test_an_accounts_limit_is_not_a_full_context(self):
        above_quota = "Request too large for model `m` on tokens per minute (TPM): Limit 6000"
        self.assertIs(fault_of(413, above_quota).cause, Cause.THIS_REQUEST)
        throttled = "Too many tokens, please wait before trying again."
        self.assertIs(fault_of(400, throttled).cause, Cause.RATE_LIMIT)

    def test_a_router_does_not_hide_the_cause(self):
        inner = {"error": {"message": "prompt is too long: 9000 tokens"}}
        for raw in (inner, json.dumps(inner)):
            fault = fault_of(400, "Provider returned error", metadata={"raw": raw})
            self.assertIs(fault.cause, Cause.CONTEXT_FULL)
            said = "HTTP 400: Provider returned error: prompt is too long: 9000 tokens"
            self.assertEqual(fault.message, said)

    def test_a_wait_may_be_in_the_body(self):
        details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "26s"}]
        quota = "You exceeded your current quota, please check your plan and billing details."
        gemini = json.dumps([{"error": {"code": 429, "message": quota, "details": details}}])
        fault = http_fault(429, {}, gemini.encode(), ())
        self.assertEqual((fault.cause, fault.wait), (Cause.RATE_LIMIT, 26))
        waits = {
            "Please try again in 1m26.5s. Need more tokens?": 86.5,
            "Please try again in 250ms.": 0.25,
            "Please retry after 20 seconds.": 20,
            "Please try again later.": None,
        }
        for said, seconds in waits.items():
            self.assertEqual(fault_of(429, said).wait, seconds, said)

    def test_tokens_are_counted_alike_however_they_are_reported(self):
        read = {"prompt_tokens": 100}
        reasoned = {"completion_tokens_details": {"reasoning_tokens": 60}}
        whole = {"prompt": 100, "completion": 64, "reasoning": 60}
        cases = [
            (read | reasoned | {"completion_tokens": 64, "total_tokens": 164}, whole),
            (read | reasoned | {"completion_tokens": 4, "total_tokens": 164}, whole),
            (read | reasoned | {"completion_tokens": 4}, whole),
            (read | {"completion_tokens": 4, "total_tokens": 164}, whole),
            (read | {"prompt_tokens_details": {"cached_tokens": 0}}, {"prompt": 100, "cached": 0}),
            (read | {"prompt_cache_hit_tokens": 64}, {"prompt": 100, "cached": 64}),
            ({"prompt_tokens": 0, "completion_tokens": 0}, {}),
            (None, {}),
        ]
        for usage, expected in cases:
            choice = {"message": {"content": "so"}, "finish_reason": "length"}
            message, tokens = read_completion({"choices": [choice], "usage": usage}, 64, ())
            self.assertEqual(tokens, expected)
            self.assertTrue(message["cut_short"], "a cut turn is not a full context")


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
            "the provider's failure": saying("", "network_error"),
            "an ending never seen before": saying(None, "upstream_gone"),
            "behind a router": choosing(finish_reason="stop", native_finish_reason="network_error"),
            "no ending, no tokens": choosing({"prompt_tokens": 9, "completion_tokens": 0}),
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

    def test_a_quota_that_names_no_wait_outlasts_the_retries(self):
        answer = first(*[always(429, "Resource has been exhausted (e.g. check quota).")] * 4)
        with mock.patch.object(endpoint, "QUOTA_SECONDS", 60):
            self.assertEqual(self.play(answer, max_retries=1), ["solved"])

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
            (always(400, "Your credit balance is too low to access"), VivekaError, "no credit"),
            (always(400, "tools param requires --jinja flag"), InputError, "does not take tools"),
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

    def test_what_came_beside_null_content_is_kept(self):
        function = {"name": "upi_send_money", "arguments": '{"amount": 5}'}
        made = [{"id": "a", "type": "function", "function": function}]
        cases = (("tool_calls", made, "tool_call"), ("reasoning_content", "Hm", "only_reasoning"))
        for key, sent, flaw in cases:
            self.assertEqual(self.play(saying(None, **{key: sent})), ["invalid"])
            self.assertEqual(self.episodes[0]["messages"][1][key], sent)
            self.assertEqual(self.episodes[0]["turns"][0]["flaw"], flaw)

    def test_a_call_that_the_server_could_not_parse_is_invalid_and_never_run(self):
        faults = [
            (always(500, f"Failed to parse input at pos 0: {GIVE_UP}"), "abstain"),
            (always(400, "No.", code="tool_use_failed", failed_generation=GIVE_UP), "abstain"),
            (saying(None, "function_call_filter: MALFORMED_FUNCTION_CALL"), "malformed"),
        ]
        for fault, kept in faults:
            self.assertEqual(self.play(fault), ["invalid"])
            self.assertEqual(self.episodes[0]["turns"][0]["flaw"], "unparsed_call")
            self.assertIn(kept, self.episodes[0]["messages"][1]["reasoning"])

    def test_warns_of_a_prompt_that_stops_growing(self):
        def counting(most):
            def answer(body, _):
                usage = {"prompt_tokens": min(len(body["messages"]), most), "completion_tokens": 1}
                return choosing(usage, message={"content": EXPERT(body["messages"])})()

            return answer

        self.play(counting(1000))
        self.assertNotIn("prompts_cut_short", self.episodes[0]["tokens"])
        self.logger.warning.assert_not_called()
        self.play(counting(4))
        cut = self.episodes[0]["tokens"]["prompts_cut_short"]
        self.assertEqual(cut, len(self.server.requests) - 2)
        self.logger.warning.assert_called_once_with("%s", endpoint.PROMPT_WAS_CUT)

    def test_extra_body_is_sent_and_never_given_up(self):
        extra = {"reasoning_effort": "low", "max_completion_tokens": 64, "temperature": 1}
        self.play(expertly, extra_body=extra)
        sent = self.server.requests[0]
        self.assertEqual(sent.keys(), {"model", "messages", "seed", *extra})
        self.assertEqual({key: sent[key] for key in extra}, extra)
        with self.assertRaisesRegex(InputError, "refused reasoning_effort of eval.extra_body"):
            self.play(always(400, "Unknown parameter: 'reasoning_effort'."), extra_body=extra)
        with self.assertRaisesRegex(InputError, "cannot set stream"):
            self.play(expertly, extra_body={"stream": True})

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
