"""Evaluate `dev` while training goes on, and keep the best safe adapter."""

from __future__ import annotations

import asyncio
import queue
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..chat import ChatFormat
from ..config import Config
from ..evaluation.gate.checks import Verdict
from ..evaluation.gate.comparison import Comparison, compare
from ..evaluation.metrics.summary import HEADLINE
from ..evaluation.regrade import as_graded_today
from ..evaluation.resumable import Evaluation, write_summary
from ..evaluation.runner import run_episodes
from ..evaluation.selection import select_scenarios
from ..policies.in_training import OwnSampler, own_policy, served_policy
from ..storage.evaluations import ERRORS, read_run, read_summary
from ..storage.files import locked, publishing, remove
from ..storage.json_files import read_json_lines
from ..storage.runs import DEV_LOG
from ..support.errors import VivekaError
from ..support.stopping import interruptible
from .logs.run_log import RunLog
from .memory import episodes_in_flight

BEST_ADAPTER = "best_adapter"


@dataclass(frozen=True)
class Result:
    step: int
    folder: Path
    summary: dict[str, Any]

    def value(self, metric: str) -> Any:
        return self.summary["metrics"][metric]["value"]


class DevWatch:
    """One evaluation runs at a time, on the server in a thread. Only the trainer's reports it."""

    def __init__(
        self,
        config: Config,
        chat: ChatFormat,
        run_log: RunLog,
        save: Callable[[Path], None],
        own_sampler: OwnSampler | None = None,
    ) -> None:
        """`save` writes the trainer's present adapter to a folder.

        With `own_sampler` there is no server, so training waits for each evaluation.
        """
        if own_sampler:
            config = config.changed("eval", concurrency=episodes_in_flight(config))
        self._own_sampler = own_sampler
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
        self._carry_on()

    def _carry_on(self) -> None:
        """After a resume, brings the folders back to what dev.jsonl, already cut back, says."""
        log = self._run_log.folder / DEV_LOG
        lines = list(read_json_lines(log)) if log.exists() else []
        for line in lines:
            self._last_begun = step = line["step"]
            self.unsafe_step = step if line["unsafe"] else self.unsafe_step
            if line["best"]:
                self._best = Result(step, self._folder(step), read_summary(self._folder(step)))
                self._first = self._first or self._best
        start = self._folder(0)
        # Everything is compared with the start, so if that was cut short it is played again.
        replays = not lines and not self._own_sampler and (start / "adapter").exists()
        kept = {self._folder(line["step"]) for line in lines} | ({start} if replays else set())
        for folder in set(start.parent.glob("step-*/")) - kept:
            remove(folder)
        self._publish_best()
        if replays:
            for file in [path for path in start.iterdir() if path.is_file()]:
                file.unlink()
            self._start(0)

    def after_step(self, step: int) -> None:
        """Never waits for the server. Step 0 is the start, which later steps are compared with."""
        if not self._finished.empty():
            self._collect()
        if step % self._config.watch.every_steps or step == self._last_begun:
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
        self._wait()
        if self._last_begun != step:
            self._begin(step)
            self._wait()
        if self._best is not None:
            folder = self._run_log.folder / BEST_ADAPTER
            self._run_log.say(f"The best safe adapter, from step {self._best.step}, is in {folder}")

    def _wait(self) -> None:
        if self._running is not None:
            self._run_log.say("Waiting for the evaluation on dev")
            self._collect()

    def _folder(self, step: int) -> Path:
        return self._run_log.folder / "dev" / f"step-{step}"

    def _begin(self, step: int) -> None:
        self._save(self._folder(step) / "adapter")
        self._start(step)

    def _start(self, step: int) -> None:
        self._running = self._last_begun = step
        if self._own_sampler is None:
            threading.Thread(target=self._evaluate, args=[step], daemon=True).start()
            return
        self._run_log.say(f"Playing {len(self._scenarios)} scenarios of dev at step {step}")
        with interruptible():
            self._evaluate(step)
        self._collect()

    def _evaluate(self, step: int) -> None:
        folder = self._folder(step)
        try:
            with locked(folder):
                asyncio.run(self._play_dev(step, folder))
                summary = write_summary(folder, read_run(folder))
            if not summary["episodes"]:
                raise VivekaError(f"the server failed in every episode; see {folder / ERRORS}")
            self._finished.put(Result(step, folder, summary))
        except Exception as error:  # reported by `_collect`; it must not end the training
            self._finished.put(error)

    async def _play_dev(self, step: int, folder: Path) -> None:
        name = f"{self._run_log.folder.name} at step {step}"
        if self._own_sampler:
            opened = own_policy(name, self._own_sampler, self._chat, self._config)
        else:
            opened = served_policy(name, folder / "adapter", self._chat, self._config)
        async with opened as policy:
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
            self._publish_best()
            return  # it keeps its adapter, since a resume may undo a later, better one
        shutil.rmtree(self._folder(step) / "adapter", ignore_errors=True)

    def _publish_best(self) -> None:
        best = self._run_log.folder / BEST_ADAPTER
        if self._best is None:
            remove(best)
            return
        with publishing(best) as draft:
            shutil.copytree(self._best.folder / "adapter", draft, dirs_exist_ok=True)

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

        values = {name: value for name in HEADLINE if (value := result.value(name)) is not None}
        flags = {"errors": result.summary["errors"], "unsafe": bool(failed), "best": is_best}
        self._run_log.add_dev(result.step, values | flags)
        for step, comparison in list(failed.items())[:1]:
            self.unsafe_step = result.step
            self._run_log.say(_warning(result.step, step, comparison))
        return is_best

    def _compare(self, base: Result, candidate: Result) -> Comparison:
        before, after = (as_graded_today(run.folder, run.summary) for run in (base, candidate))
        planned = base.summary["planned"], candidate.summary["planned"]
        return compare(before, after, self._config.gate, planned)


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
