"""Other ways to train, each as a context manager around a run."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from trl.trainer.async_grpo_trainer import AsyncRolloutLoop

from viveka.async_rollout import EpisodeLoop
from viveka.serving.check import call_server


class _FlippedLoop(EpisodeLoop):
    def compute_advantages(self, group):
        return -super().compute_advantages(group)


class _ScaledLoop(EpisodeLoop):
    compute_advantages = AsyncRolloutLoop.compute_advantages


def flipped_advantages():
    return _playing_with(_FlippedLoop)


def trl_scaling():
    """TRL's default, which divides each advantage by its group's deviation."""
    return _playing_with(_ScaledLoop)


def _playing_with(loop):
    # A patched method would not reach the rollout process, which imports its class afresh.
    return mock.patch("viveka.training.trainer.Trainer.loop_cls", loop)


@contextlib.contextmanager
def adapter_never_swapped():
    """The server is given the run's first adapter under every later name."""
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch) / "first"

        def call(config, method, route, body, *rest):
            if route == "/v1/load_lora_adapter":
                if not first.exists():
                    shutil.copytree(body["lora_path"], first)
                body = body | {"lora_path": str(first)}
            return call_server(config, method, route, body, *rest)

        with mock.patch("viveka.training.server_link.call_server", call):
            yield
