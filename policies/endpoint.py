"""A model behind any OpenAI-compatible chat endpoint."""

from __future__ import annotations

import asyncio
import json
import logging
import random
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import aiohttp

from ..config import EvalSettings
from ..env.episode import Message
from ..env.loop import Player, Reply
from ..env.scenario import Scenario
from ..support.errors import InputError, VivekaError
from ..support.retries import retried
from .base import Policy, PolicyError
from .endpoint_address import EndpointAddress
from .endpoint_faults import Cause, Fault, http_fault

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 600
CONNECT_SECONDS = 15
NOTICE_SECONDS = 60  # between two notices of a retry
MAX_ANSWER_BYTES = 2_000_000
_TURN_LIMITS = ("max_tokens", "max_completion_tokens")
_SILENCE = "(no reply)"  # some providers refuse a history that holds an empty message

logger = logging.getLogger(__name__)


class EndpointPolicy(Policy):
    _session: aiohttp.ClientSession

    def __init__(self, model: str, base_url: str, settings: EvalSettings) -> None:
        self._address = EndpointAddress(base_url, settings.api_key_env)
        super().__init__(
            model,
            kind="endpoint",
            base_url=self._address.shown,
            temperature=settings.temperature,
            max_turn_tokens=settings.max_turn_tokens,
        )
        self._settings = settings
        self._sampling: dict[str, Any] = {
            "temperature": settings.temperature,
            "max_tokens": settings.max_turn_tokens,
            "seed": settings.seed,
        }
        self._answers = 0
        self._was_reached = False
        self._quiet_until = self._next_notice = 0.0

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=self._address.headers,
            proxy=self._address.proxy,
            timeout=aiohttp.ClientTimeout(
                total=self._settings.timeout_seconds, sock_connect=CONNECT_SECONDS
            ),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        return lambda messages: self._complete(list(map(_spoken, messages)), chance.getrandbits(31))

    async def _complete(self, messages: list[Message], seed: int) -> Reply:
        near_the_end = False
        sampling = usual = self._sampling
        while True:
            sent = {
                name: seed if name == "seed" else value
                for name, value in sampling.items()
                if not (near_the_end and name in _TURN_LIMITS)
            }
            try:
                reply = await retried(
                    partial(self._request, messages, sent, sampling), self._pauses()
                )
            except Fault as fault:
                if fault.cause is Cause.PARAMETER:
                    sampling = _without(sampling, fault.parameter)
                elif fault.cause is Cause.CONTEXT_FULL and sent.keys() & _TURN_LIMITS:
                    near_the_end = True  # vLLM counts the turn's limit as used; less may fit
                elif fault.cause is Cause.CONTEXT_FULL and len(messages) > 2:
                    return Reply(None, sampling=sampling)
                else:
                    raise self._final(fault) from None
            else:
                if sampling is not usual:  # only now is it known that the change helps
                    self._sampling = sampling
                return reply

    def _pauses(self) -> Callable[[BaseException], float | None]:
        """For one request: how long to wait after a failure, or None to give up."""
        retries, answers_seen = 0, self._answers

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
            if retries > self._settings.max_retries:
                return None
            if time.monotonic() >= self._next_notice:
                self._next_notice = time.monotonic() + NOTICE_SECONDS
                logger.warning("Trying again after: %s", self._address.redact(fault.message))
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
        request = {"model": self.name, "messages": messages, **sent}
        body = bytearray()
        try:
            # A redirect is not followed: it would take the conversation to another address.
            post = self._session.post(self._address.url, json=request, allow_redirects=False)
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
            reply = self._reply(json.loads(body), sent, sampling)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            problem = f"not a chat completion: {body.decode(errors='replace')}"
            raise Fault(Cause.PASSING, problem) from None
        self._answers += 1
        return reply

    def _reply(self, data: Any, sent: dict[str, Any], sampling: Mapping[str, Any]) -> Reply:
        # A router that has already sent its 200 reports a provider's failure in the body.
        if error := data.get("error") or data["choices"][0].get("error"):
            code = error.get("code")
            status = code if isinstance(code, int) and code >= 400 else 502
            raise http_fault(status, {}, json.dumps(error).encode(), sent)
        choice, usage = data["choices"][0], data.get("usage") or {}
        ending = choice.get("finish_reason")
        if ending == "content_filter":
            raise Fault(Cause.THIS_REQUEST, "the provider's content filter withheld the answer")
        if ending in ("error", "abort"):
            raise Fault(Cause.PASSING, f"the server gave the answer up (finish_reason {ending})")
        read, written = (int(usage.get(key) or 0) for key in ("prompt_tokens", "completion_tokens"))
        model = self._address.redact(str(data["model"])) if data.get("model") else None
        # Stopped for length, yet short of the turn's limit: it was the context that ran out.
        if ending == "length" and 0 < written < self._settings.max_turn_tokens:
            return Reply(None, model, sampling, read, written)
        return Reply(_text(choice["message"]), model, sampling, read, written, ending == "length")


def _spoken(message: Message) -> Message:
    return message if message["content"].strip() else message | {"content": _SILENCE}


def _without(sampling: Mapping[str, Any], refused: str) -> dict[str, Any]:
    kept = {name: value for name, value in sampling.items() if name != refused}
    if refused == "max_tokens":
        kept["max_completion_tokens"] = sampling[refused]
    return kept


def _text(message: Any) -> str:
    """What the model said. Reasoning that the server set apart is not its action."""
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    if not isinstance(content, str):
        raise TypeError("content is not text")
    return content.encode(errors="replace").decode()  # half a surrogate pair cannot be sent back
