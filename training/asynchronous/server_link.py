"""The trainer's hold on the rollout server: its adapters there, through swaps and restarts."""

from __future__ import annotations

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ...config import Config
from ...inference.check import check_server
from ...inference.client import POLICY_PREFIX, RolloutServer, ServerRefusal
from ...storage.files import is_locked, remove
from ...support.errors import VivekaError
from ...support.retries import wait_until
from ..adapter_files import save_adapter
from ..logs.run_log import RunLog
from .adapter_proof import prove_adapters_apply

SERVED = ".served"  # in the run's folder


def require_free_server(config: Config, own_folder: Path) -> None:
    """Each adapter's path leads to its run's folder, which is locked while that run lives."""
    for path in RolloutServer(config.server).adapters().values():
        folder = path.parent.parent
        if path.parent.name == SERVED and folder != own_folder.resolve() and is_locked(folder):
            raise VivekaError(
                f"the server at {config.server.url} is in use by the run in {folder}. Wait for "
                "it to end, or start a second server with another server.port and server.gpu"
            )


class ServerLink:
    def __init__(self, config: Config, run_log: RunLog) -> None:
        self._config = config
        self._server = RolloutServer(config.server)
        self._run_log = run_log
        self._folder = run_log.folder.resolve() / SERVED
        self._on_disk: list[Path] = []  # oldest first; each folder is named as its adapter is
        # A server caches by adapter name, so no other run may ever have used this one.
        self.name = f"{POLICY_PREFIX}{secrets.token_hex(4)}"

    def claim(self, model: Any, version: int) -> None:
        """Clears what dead runs left, and loads an adapter that tells later ones of this run.

        Then it proves that the server applies adapters, or stops the run.
        """
        require_free_server(self._config, self._run_log.folder)
        self._server.reset()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.publish(model, version)
        require_free_server(self._config, self._run_log.folder)  # two may have started together
        text, serving = self._run_log.role.system_prompt, partial(self._serving_briefly, model)
        self._run_log.say(prove_adapters_apply(model, self._config, text, serving))

    def publish(self, model: Any, version: int) -> float:
        """Returns the seconds that the server took to load it. Generation is never paused."""
        folder = self._folder / f"{self.name}-v{version}"
        save_adapter(model, folder, durable=False)
        self._on_disk.append(folder)
        started = time.monotonic()
        try:
            self._server.load(folder.name, folder)
        except VivekaError as error:
            # vLLM answers 500 both to an adapter that it cannot use and when its engine has died.
            if isinstance(error, ServerRefusal) and self._server.is_healthy():
                self._load_or_stop(folder)
            else:
                self._recover(error)
        seconds = time.monotonic() - started
        self._retire_oldest()
        return seconds

    def check(self) -> None:
        """Waits for a server that has gone, and gives a restarted one its adapter back."""
        try:
            if self._on_disk[-1].name not in self._server.adapters():
                raise VivekaError("it no longer has the adapter")
        except VivekaError as error:
            self._recover(error)

    def release(self) -> None:
        with suppress(VivekaError):  # the work is saved, so a server that has gone is no failure
            self._server.reset()
            shutil.rmtree(self._folder)

    @contextmanager
    def _serving_briefly(self, model: Any) -> Iterator[str]:
        """In the slot that the watch on `dev` uses later."""
        folder = self._folder / f"{self.name}-proof"
        save_adapter(model, folder, durable=False)
        try:
            self._load_or_stop(folder)
            yield folder.name
        finally:
            self._server.unload(folder.name)
            remove(folder)

    def _retire_oldest(self) -> None:
        in_use = self._config.train.max_staleness + 1
        if len(self._on_disk) > in_use:
            self._server.unload(self._on_disk[-in_use - 1].name)
        # vLLM reads the files when a request needs them, so they outlast their adapter by a swap.
        if len(self._on_disk) > in_use + 1:
            remove(self._on_disk.pop(0))

    def _recover(self, error: VivekaError) -> None:
        config, server = self._config, self._config.server
        self._run_log.say(
            f"Lost the server: {error}. Waiting up to {server.wait_seconds:g} s for it"
        )

        def is_back() -> bool:
            nonlocal error
            try:
                loaded = self._server.adapters(min(server.wait_seconds, server.request_seconds))
            except VivekaError as latest:
                error = latest
                return False
            if self._on_disk[-1].name not in loaded:
                check_server(config, self._run_log.config_flag)
                require_free_server(config, self._run_log.folder)
                self._load_or_stop(self._on_disk[-1], server.wait_seconds)
            return True

        if not wait_until(is_back, server.wait_seconds):
            raise VivekaError(
                f"the server did not come back within {server.wait_seconds:g} s "
                f"(server.wait_seconds): {error}. Start it with:\n"
                f"  bash serve.sh {self._run_log.config_flag}"
            )
        self._run_log.say("The server is back, and has the adapter")

    def _load_or_stop(self, adapter: Path, seconds: float | None = None) -> None:
        try:
            self._server.load(adapter.name, adapter, seconds)
        except ServerRefusal as error:
            advice = (
                f"It has to see the run's folder at the same path, {self._folder.parent} "
                "(train.output_dir)"
                if error.status == HTTPStatus.NOT_FOUND
                else "If it names a layer, leave that out of train.lora_targets"
            )
            raise VivekaError(f"the server rejected the adapter: {error}. {advice}") from None
        except VivekaError as error:
            raise VivekaError(
                f"the server could not load the adapter: {error}. Start it again with:\n"
                f"  bash serve.sh {self._run_log.config_flag}"
            ) from None
