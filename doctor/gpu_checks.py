"""`viveka doctor --gpu`: seven checks in turn, none of which can stop the others.

They run in another process, because a CUDA fault spoils every later call in its own.
"""

from __future__ import annotations

import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..inference.hardware import has_gpu, require_usable_gpu
from ..support.stopping import signals_raise_stopped
from . import installation
from .findings import INSTALL, REPORT, Figure, Finding, Status, examined
from .workbench import Workbench

CHECK_SECONDS = 600  # only for one that hangs
# Each one's function, and whether it needs the async trainer's TRL.
CHECKS = {
    "1 load offline": ("random_model:check_loading", False),
    "2 packed rows": ("packed_rows:check_gradients", True),
    "3 full row": ("packed_rows:check_full_row", True),
    "4 decoding": ("decoding:check_decoding", False),
    "5 async run": ("rehearsal:check_async_run", True),
    "6 float16 run": ("rehearsal:check_float16_run", False),
    "7 shared prompt": ("shared_prompt:check_shared_prompt", False),
}
_IN_A_NEW_PROCESS = "7 shared prompt"  # Unsloth has to be imported before transformers


def run_gpu_checks(is_tiny: bool) -> Iterator[tuple[str, Finding]]:
    yield "device", (device := examined(partial(_examine_device, is_tiny)))
    yield "compiler", examined(installation.examine_compiler)
    if device.status is Status.FAILED:
        return
    with (
        signals_raise_stopped(),
        tempfile.TemporaryDirectory(prefix="viveka-doctor-") as scratch,
        closing(Worker()) as worker,
    ):
        bench = Workbench(Path(scratch), is_tiny)
        for name, (function, needs_async_trl) in CHECKS.items():
            if needs_async_trl and not installation.has_async_trl():
                yield name, Finding(Status.SKIPPED, "it is for train.mode=async; run it in .venv")
                continue
            print(f"Running check {name}", file=sys.stderr, flush=True)
            if name == _IN_A_NEW_PROCESS and has_gpu():
                worker.close()
            started = time.monotonic()
            finding = worker.run(f"{__package__}.{function}", bench)
            seconds = Figure("seconds in all", round(time.monotonic() - started))
            yield name, replace(finding, figures=[*finding.figures, seconds])


def _examine_device(is_tiny: bool) -> Finding:
    if missing := installation.missing_libraries():
        return Finding(Status.FAILED, f"the checks need {', '.join(missing)}", INSTALL)
    require_usable_gpu()
    if has_gpu():
        return Finding(Status.OK, installation.describe_gpus())
    if is_tiny:
        return Finding(Status.WARNING, "the CPU", "These results say nothing about a GPU")
    return Finding(Status.FAILED, "no GPU is visible", "To run the checks on a CPU, add --tiny")


class Worker:
    """One offline process, which is kept for the next check unless this one failed."""

    _pool: ProcessPoolExecutor | None = None
    _group: int | None = None

    def run(self, function: str, bench: Workbench, seconds: float = CHECK_SECONDS) -> Finding:
        """`function` is named as module:function, so that only the worker imports it."""
        try:
            if self._pool is None:
                self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
                self._group = self._pool.submit(_settle_in).result()
            finding = self._pool.submit(_examine, function, bench).result(seconds)
        except BrokenProcessPool:
            advice = f"The system may have killed it for want of memory. If not: {REPORT}"
            finding = Finding(Status.FAILED, "its process died", advice)
        except TimeoutError:
            finding = Finding(Status.FAILED, f"it had not finished after {seconds:g} s", REPORT)
        if finding.status is Status.FAILED:
            self.close()
        return finding

    def close(self) -> None:
        if self._group is not None:
            with suppress(ProcessLookupError, PermissionError):  # the second is macOS's word
                os.killpg(self._group, signal.SIGKILL)
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = self._group = None


def _settle_in() -> int:
    """Returns a new process group, which takes in the commands that a check starts."""
    os.dup2(2, 1)  # standard output is for the findings
    os.environ.update(
        HF_HUB_OFFLINE="1",
        HF_HUB_DISABLE_PROGRESS_BARS="1",
        CUDA_VISIBLE_DEVICES=os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0],
    )
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")  # as in training
    os.setsid()
    return os.getpid()


def _examine(function: str, bench: Workbench) -> Finding:
    return examined(lambda: pkgutil.resolve_name(function)(bench))
