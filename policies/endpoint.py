"""A model behind any OpenAI-compatible chat endpoint."""

from __future__ import annotations

import asyncio
import json
import logging
import random
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import aiohttp

from ..config import EvalSettings
from ..env.loop import NO_TOKENS, Player, Reply
from ..env.messages import Message, Tool, sendable
from ..env.scenario import Scenario
from ..support.errors import InputError, VivekaError
from ..support.retries import retried
from .base import PolicyError, TurnPolicy
from .completions import garbled_call, read_completion
from .endpoint_address import EndpointAddress
from .endpoint_faults import Cause, Fault, http_fault

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 600
CONNECT_SECONDS = 15
QUOTA_SECONDS = 130  # outlasts a quota for each minute, from a server that names no wait
NOTICE_SECONDS = 60  # between two warnings
MAX_ANSWER_BYTES = 2_000_000
_TURN_LIMITS = ("max_tokens", "max_completion_tokens")
_OURS_TO_SET = ("model", "messages", "tools", "stream", "n")
PROMPT_WAS_CUT = (
    "The server counted no more prompt tokens than at the turn before, so it may be cutting the "
    "prompt to fit. Give it a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH)."
)

logger = logging.getLogger(__name__)


class EndpointPolicy(TurnPolicy):
    _session: aiohttp.ClientSession

    def __init__(
        self, model: str, base_url: str, settings: EvalSettings, tools: Sequence[Tool] = ()
    ) -> None:
        extra = settings.extra_body
        if taken := [name for name in _OURS_TO_SET if name in extra]:
            raise InputError(f"eval.extra_body: cannot set {taken[0]}")
        self._address = EndpointAddress(base_url, settings.api_key_env)
        super().__init__(
            model,
            kind="endpoint",
            base_url=self._address.shown,
            temperature=settings.temperature,
            max_turn_tokens=settings.max_turn_tokens,
            **({"extra_body": extra} if extra else {}),
        )
        self._has_tools = bool(tools)
        # The tools are most of a request and never change, so they are encoded once.
        self._head = json.dumps({"model": model, **({"tools": list(tools)} if tools else {})})[:-1]
        self._settings = settings
        usual = {
            "temperature": settings.temperature,
            "max_tokens": settings.max_turn_tokens,
            "seed": settings.seed,
        }
        replaced = {*extra, *(_TURN_LIMITS if extra.keys() & _TURN_LIMITS else ())}
        self._sampling: dict[str, Any] = {k: v for k, v in usual.items() if k not in replaced}
        self._answers = 0
        self._was_reached = False
        self._quiet_until = self._next_notice = 0.0

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"Content-Type": "application/json", **self._address.headers},
            proxy=self._address.proxy,
            timeout=aiohttp.ClientTimeout(
                total=self._settings.timeout_seconds, sock_connect=CONNECT_SECONDS
            ),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        last_read = 0

        async def reply(messages: Sequence[Message]) -> Reply:
            nonlocal last_read
            answer = await self._complete(sendable(messages), chance.getrandbits(31))
            read = answer.tokens.get("prompt", 0)
            # A template drops earlier reasoning when the user speaks, so then a prompt may shrink.
            may_shrink = self._has_tools and messages[-1]["role"] == "user"
            if answer.said and 0 < read <= last_read and not may_shrink:
                answer.tokens = {**answer.tokens, "prompts_cut_short": 1}
                self._notice(PROMPT_WAS_CUT)
            last_read = read
            return answer

        return reply

    def _notice(self, words: str) -> None:
        if time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + NOTICE_SECONDS
            logger.warning("%s", words)

    async def _complete(self, messages: list[Message], seed: int) -> Reply:
        near_the_end, extra = False, self._settings.extra_body
        sampling = usual = self._sampling
        while True:
            own = {
                name: seed if name == "seed" else value
                for name, value in sampling.items()
                if not (near_the_end and name in _TURN_LIMITS)
            }
            attempt = partial(self._request, messages, own | extra, sampling | extra)
            try:
                reply = await retried(attempt, self._pauses())
            except Fault as fault:
                if fault.cause is Cause.PARAMETER and fault.parameter in sampling:
                    sampling = _without(sampling, fault.parameter)
                elif fault.cause is Cause.CONTEXT_FULL and own.keys() & _TURN_LIMITS:
                    near_the_end = True  # vLLM counts the turn's limit as used; less may fit
                elif fault.cause is Cause.CONTEXT_FULL and len(messages) > 2:
                    return Reply(None, sampling=sampling | extra, tokens=NO_TOKENS)
                elif fault.cause is Cause.GARBLED_CALL:  # the model's own doing
                    garbled = garbled_call(self._address.redact(fault.message))
                    return Reply(garbled, sampling=sampling | extra, tokens=NO_TOKENS)
                else:
                    raise self._final(fault) from None
            else:
                if sampling is not usual:  # only now is it known that the change helps
                    self._sampling = sampling
                return reply

    def _pauses(self) -> Callable[[BaseException], float | None]:
        """For one request: how long to wait after a failure, or None to give up."""
        retries, answers_seen, began = 0, self._answers, time.monotonic()

        def pause(fault: BaseException) -> float | None:
            nonlocal retries, answers_seen
            passing = (Cause.PASSING, Cause.RATE_LIMIT, self._was_reached and Cause.UNREACHABLE)
            if not isinstance(fault, Fault) or fault.cause not in passing:
                return None
            if (asked := fault.wait or 0) > LONGEST_RETRY_AFTER_SECONDS:
                return None
            # Retry-After is about the account, so every episode waits.
            self._quiet_until = max(self._quiet_until, time.monotonic() + asked)
            # While others get answers, a rate limit is only a queue, however long it lasts.
            retries += fault.cause is not Cause.RATE_LIMIT or self._answers == answers_seen
            answers_seen = self._answers
            may_lift = fault.cause is Cause.RATE_LIMIT and time.monotonic() < began + QUOTA_SECONDS
            if retries > self._settings.max_retries and not (
                may_lift and self._settings.max_retries
            ):
                return None
            self._notice(f"Trying again after: {self._address.redact(fault.message)}")
            backoff = min(FIRST_BACKOFF_SECONDS * 2 ** min(retries, 20), LONGEST_BACKOFF_SECONDS)
            return 0 if asked else backoff * random.uniform(0.25, 0.75)

        return pause

    def _final(self, fault: Fault) -> VivekaError:
        where, said = self._address.shown, self._address.redact(fault.message)
        match fault.cause:
            case Cause.WRONG_KEY:
                return InputError(f"{where} refused access; {self._address.key_advice}. {said}")
            case Cause.WRONG_NAME:
                return InputError(
                    f"{where} does not serve {self.name}; check --model and --base-url. {said}"
                )
            case Cause.CONTEXT_FULL:
                return InputError(
                    f"the prompt alone overflows the context at {where}; give the server a longer "
                    f"one, or offer fewer episode.services. {said}"
                )
            case Cause.PARAMETER:
                return InputError(f"{where} refused {fault.parameter} of eval.extra_body. {said}")
            case Cause.NO_TOOLS:
                return InputError(
                    f"{where} does not take tools. Start vLLM with --enable-auto-tool-choice and a "
                    "--tool-call-parser, or llama.cpp with --jinja; or use "
                    f"episode.interface=json. {said}"
                )
            case Cause.NO_CREDIT:
                return VivekaError(f"the account at {where} has no credit left. {said}")
            case Cause.UNREACHABLE if not self._was_reached:
                return VivekaError(f"cannot reach {where}; is the server running? {said}")
            case Cause.THIS_REQUEST:
                return PolicyError(said)
        if fault.wait and fault.wait > LONGEST_RETRY_AFTER_SECONDS:
            return VivekaError(f"{where} asks for a wait of {fault.wait / 60:,.0f} minutes. {said}")
        return PolicyError(said)

    async def _request(
        self, messages: list[Message], sent: dict[str, Any], sampling: Mapping[str, Any]
    ) -> Reply:
        while (pause := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        request = f"{self._head}, {json.dumps({'messages': messages, **sent})[1:]}"
        body = bytearray()
        try:
            # A redirect is not followed: it would take the conversation to another address.
            post = self._session.post(self._address.url, data=request, allow_redirects=False)
            async with post as response:
                self._was_reached = True
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise Fault(Cause.THIS_REQUEST, f"answer over {MAX_ANSWER_BYTES:,} bytes")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Fault(Cause.UNREACHABLE, str(error)) from None
        except TimeoutError:
            problem = f"no answer in {self._settings.timeout_seconds:g} s (eval.timeout_seconds)"
            raise Fault(Cause.PASSING, problem) from None
        except aiohttp.ClientError as error:
            raise Fault(Cause.PASSING, f"{type(error).__name__}: {error}") from None
        if response.status != 200:
            raise http_fault(response.status, response.headers, bytes(body), sent)
        try:
            reply = self._reply(json.loads(body), sampling)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            problem = f"not a chat completion: {body.decode(errors='replace')}"
            raise Fault(Cause.PASSING, problem) from None
        self._answers += 1
        return reply

    def _reply(self, data: Any, sampling: Mapping[str, Any]) -> Reply:
        limits = (sampling[name] for name in _TURN_LIMITS if type(sampling.get(name)) is int)
        limit = next(limits, self._settings.max_turn_tokens)
        message, tokens = read_completion(data, limit, sampling)
        model = self._address.redact(str(data["model"])) if data.get("model") else None
        return Reply(message, model, sampling, tokens)


def _without(sampling: Mapping[str, Any], refused: str) -> dict[str, Any]:
    kept = {name: value for name, value in sampling.items() if name != refused}
    if refused == "max_tokens":
        kept["max_completion_tokens"] = sampling[refused]
    return kept
