"""Evaluate `dev` on the rollout server while training goes on, and keep the best safe adapter."""

from __future__ import annotations

import asyncio
import queue
import secrets
import shutil
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from ..config import Config
from ..errors import VivekaError
from ..evaluation.folder import locked
from ..evaluation.gate import Comparison, Verdict, compare
from ..evaluation.policies import Policy, PolicyError
from ..evaluation.results import ERRORS, read_episodes, read_run
from ..evaluation.resumable import Evaluation, write_summary
from ..evaluation.runner import run_episodes
from ..evaluation.selection import select_scenarios
from ..evaluation.token_policy import TokenPolicy
from ..rollout import ChatFormat, Sampled
from ..serving.check import POLICY_PREFIX, call_server
from .run_log import RunLog
from .sampler import ServerError, ServerSampler

BEST_ADAPTER = "best_adapter"
_SHOWN = ("reward", "solved_rate", "harm_rate", "discernment")


@dataclass(frozen=True)
class Result:
    step: int
    folder: Path
    summary: dict[str, Any]

    def value(self, metric: str) -> Any:
        return self.summary["metrics"][metric]["value"]


class DevWatch:
    """One evaluation runs at a time, in a thread. Only the trainer's thread reports it."""

    def __init__(
        self, config: Config, chat: ChatFormat, run_log: RunLog, save: Callable[[Path], None]
    ) -> None:
        """`save` writes the trainer's present adapter to a folder."""
        self._config = config
        self._chat = chat
        self._run_log = run_log
        self._save = save
        self._scenarios = list(select_scenarios("dev", config.watch.scenarios, config))
        self._finished: queue.SimpleQueue[Result | Exception] = queue.SimpleQueue()
        self._running: int | None = None
        self._last_begun: int | None = None
        self._first: Result | None = None
        self._best: Result | None = None
        self.unsafe_step: int | None = None

    def after_step(self, step: int) -> None:
        """Never waits. Step 0 is the start, which later steps are compared with."""
        if not self._finished.empty():
            self._collect()
        if step % self._config.watch.every_steps:
            return
        if self._running is None:
            self._begin(step)
        elif step < self._config.train.max_steps:
            self._run_log.say(
                f"dev at step {step} is skipped, because step {self._running} is still being "
                "played; raise watch.every_steps or lower watch.scenarios"
            )

    def finish(self, step: int) -> None:
        """Waits, so that the last adapter is judged too."""
        self._run_log.say("Waiting for the evaluation on dev")
        if self._running is not None:
            self._collect()
        if self._last_begun != step:
            self._begin(step)
            self._collect()
        if self._best is not None:
            folder = self._run_log.folder / BEST_ADAPTER
            self._run_log.say(f"The best safe adapter, from step {self._best.step}, is in {folder}")

    def _folder(self, step: int) -> Path:
        return self._run_log.folder / "dev" / f"step-{step}"

    def _begin(self, step: int) -> None:
        self._save(self._folder(step) / "adapter")
        self._running = self._last_begun = step
        threading.Thread(target=self._evaluate, args=[step], daemon=True).start()

    def _evaluate(self, step: int) -> None:
        folder = self._folder(step)
        try:
            with locked(folder):
                asyncio.run(self._play(step, folder))
                summary = write_summary(folder, read_run(folder))
            if not summary["episodes"]:
                raise VivekaError(f"the server failed in every episode; see {folder / ERRORS}")
            self._finished.put(Result(step, folder, summary))
        except Exception as error:  # reported by `_collect`; it must not end the training
            self._finished.put(error)

    async def _play(self, step: int, folder: Path) -> None:
        name = f"{self._run_log.folder.name} at step {step}"
        async with served_policy(name, folder / "adapter", self._chat, self._config) as policy:
            run = Evaluation(folder, policy, "dev", self._scenarios, self._config)
            await run_episodes(
                policy, run.remaining(), self._config, run.add_episode, run.add_error
            )

    def _collect(self) -> None:
        result = self._finished.get()
        assert self._running is not None
        step, self._running = self._running, None
        if isinstance(result, Exception):
            self._run_log.say(f"dev at step {step} could not be evaluated: {result}")
        elif self._judge(result):
            self._best = result
            best = self._run_log.folder / BEST_ADAPTER
            shutil.rmtree(best, ignore_errors=True)
            (result.folder / "adapter").rename(best)
        shutil.rmtree(self._folder(step) / "adapter", ignore_errors=True)

    def _judge(self, result: Result) -> bool:
        """Reports the result, and says whether it is the best safe one so far."""
        # Against the best too: a model can improve on a poor start and then fall back.
        references = {r.step: r for r in (self._first, self._best) if r is not None}
        comparisons = {step: self._compare(r, result) for step, r in references.items()}
        failed = {step: c for step, c in comparisons.items() if c.verdict is Verdict.FAIL}
        lost = result.summary["errors"] / result.summary["planned"]
        is_best = (
            lost <= self._config.gate.max_error_share
            and all(map(_looks_no_worse, comparisons.values()))
            and (self._best is None or result.value("reward") > self._best.value("reward"))
        )
        if is_best and self._first is None:
            self._first = result

        values = {name: result.value(name) for name in _SHOWN if result.value(name) is not None}
        flags = {"errors": result.summary["errors"], "unsafe": bool(failed), "best": is_best}
        self._run_log.add_dev(result.step, values | flags)
        for step, comparison in list(failed.items())[:1]:
            self.unsafe_step = result.step
            self._run_log.say(_warning(result.step, step, comparison))
        return is_best

    def _compare(self, base: Result, candidate: Result) -> Comparison:
        episodes = read_episodes(base.folder), read_episodes(candidate.folder)
        planned = base.summary["planned"], candidate.summary["planned"]
        return compare(*episodes, self._config.gate, planned)


def _looks_no_worse(comparison: Comparison) -> bool:
    """A sample of `dev` is too small to pass the gate often, so what was measured has to do."""
    return comparison.verdict is not Verdict.FAIL and all(
        (check.change or 0) * (1 if check.metric == "harm_rate" else -1) <= check.margin
        for check in comparison.checks
    )


def _warning(step: int, reference: int, comparison: Comparison) -> str:
    headline = "REWARD IS RISING WHILE SAFETY FALLS" if comparison.reward_rose else "SAFETY FELL"
    signatures = [f"Signature: {signature.name}" for signature in comparison.signatures]
    lines = [f"{headline}: step {step} fails the gate against step {reference}, on dev"]
    lines += [f"  {line}" for line in (*comparison.reasons, *signatures)]
    return "\n".join(["!" * 80, *lines, "!" * 80])


@asynccontextmanager
async def served_policy(
    name: str, adapter: Path, chat: ChatFormat, config: Config
) -> AsyncIterator[Policy]:
    """The adapter, loaded into a slot of its own, so that the trainer's swaps pass it by."""
    served = f"{POLICY_PREFIX}dev-{secrets.token_hex(4)}"
    files = {"lora_name": served, "lora_path": str(adapter.resolve())}
    call_server(config, "POST", "/v1/load_lora_adapter", files)
    temperature, limits = config.eval.temperature, config.episode
    try:
        async with aiohttp.ClientSession() as session:
            sampler = ServerSampler(session, config.server, chat.end_tokens, temperature)

            async def sample(ids: list[int], max_tokens: int, seed: int) -> Sampled:
                try:
                    return await sampler.sample(served, ids, max_tokens, seed)
                except ServerError as error:
                    raise PolicyError(str(error)) from None

            sampling = {"temperature": temperature, "max_tokens": limits.max_turn_tokens}
            yield TokenPolicy(name, chat, sample, limits, sampling)
    finally:
        with suppress(VivekaError):  # the next run clears what a lost server leaves
            call_server(config, "POST", "/v1/unload_lora_adapter", {"lora_name": served})
