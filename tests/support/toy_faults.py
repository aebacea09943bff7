"""Other ways to train, each as a context manager around a run."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from trl.trainer.async_grpo_trainer import AsyncRolloutLoop

from viveka.inference.client import RolloutServer
from viveka.training.agent import Agent
from viveka.training.role import Role


class FlippedAdvantages(Agent):
    def advantages(self, episodes):
        return [-advantage for advantage in super().advantages(episodes)]


class TrlScaling(Agent):
    """TRL's default, which divides each advantage by its group's deviation."""

    def advantages(self, episodes):
        group = SimpleNamespace(rewards=np.array([episode["reward"] for episode in episodes]))
        is_tied = len(set(group.rewards)) == 1
        return [0] * len(episodes) if is_tied else AsyncRolloutLoop.compute_advantages(None, group)


class FailuresRanked(Agent):
    """A demonstration, beside GRPO's usual advantages."""

    advantages = Role.advantages


class OracleAsMember(Agent):
    """The oracle's episode joins the group with a reward of 1, and raises its mean."""

    def advantages(self, episodes):
        members = [*episodes, *[{"reward": 1}] * self._needs_showing(episodes)]
        return Role.advantages(self, members)[: len(episodes)]


def training_as(role):
    # A patched method would not reach the rollout process, which imports its class afresh.
    return mock.patch("viveka.commands.train.Agent", role)


@contextlib.contextmanager
def adapter_never_swapped():
    """The server is given the run's first adapter under every later version's name."""
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch) / "first"

        def load(server, name, folder, *rest, real=RolloutServer.load):
            if not (name.endswith("-proof") or first.exists()):
                shutil.copytree(folder, first)
            real(server, name, folder if name.endswith("-proof") else first, *rest)

        with mock.patch.object(RolloutServer, "load", load):
            yield
