"""Start a test's server and rollout processes from one that has already imported their libraries.

Importing torch, transformers and TRL takes longer than most runs of a tiny model do. Run as a
command, `viveka train` still starts its own rollout process afresh.
"""

import contextlib
import multiprocessing
import os
import tempfile
from types import SimpleNamespace
from unittest import mock

from tests.support.servers import on_port, require_up, running_server
from viveka.cli import main
from viveka.inference.hardware import gpu_count

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["viveka.async_rollout", "viveka.inference.embedded.routes"])


@contextlib.contextmanager
def training_server(overrides, vllm=False, port=None):
    """As `running_server`, for a test that trains in its own process."""
    contexts = SimpleNamespace(get_context=lambda _: FORKS)
    afresh = vllm or gpu_count()  # CUDA does not outlive a fork
    with (
        mock.patch("trl.trainer.async_grpo_trainer.mp", contexts),
        running_server(overrides, vllm, port) if afresh else _forked(overrides, port) as served,
    ):
        yield served


@contextlib.contextmanager
def _forked(overrides, port):
    overrides, port = on_port(overrides, "embedded", port)
    with tempfile.NamedTemporaryFile("w+", errors="replace") as log:
        (server := FORKS.Process(target=_serve, args=[overrides, log.name])).start()
        try:
            require_up(server.is_alive, port, log)
            yield overrides
        finally:
            server.kill()
            server.join()


def _serve(overrides, log):
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    main(["serve", *overrides])
