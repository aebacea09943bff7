"""`viveka train`, which is also train.py."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from ..config import Config
from ..scenarios.splits import TrainingStream
from ..serving.check import check_server, wait_for_server
from .run_log import new_run_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--run-name", metavar="NAME", help="its folder in train.output_dir (default: the time)"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    # Rows differ in length, which fragments PyTorch's default allocator.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    # Whatever can be refused is refused before the wait for the server.
    folder = new_run_folder(config, args.run_name)
    TrainingStream(config)
    from .run import load_chat, require_one_gpu_each, train

    require_one_gpu_each()
    chat = load_chat(config)
    hint = shlex.join([*(["--config", args.config] if args.config else []), *args.overrides])
    wait_for_server(config, hint)
    check_server(config, hint)
    with sigterm_as_interrupt():
        train(config, chat, folder)
    return 0


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """So that SIGTERM stops child processes on the way out, as Ctrl-C does."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
