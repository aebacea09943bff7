"""Putting each new adapter on the server."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from trl.generation.async_vllm_client import AsyncVLLMClient

from ..errors import VivekaError


class SwapClient(AsyncVLLMClient):
    """Pauses generation only while the server loads an adapter, not while it is being saved."""

    paused_seconds = 0.0

    def pause(self) -> None:
        """See `load_lora_adapter`."""

    def resume(self) -> None:
        """See `load_lora_adapter`."""

    def load_lora_adapter(self, lora_name: str, lora_path: str) -> None:
        started = time.monotonic()
        with self._explained(f"load the adapter at {lora_path}"):
            super().pause()
            try:
                super().load_lora_adapter(lora_name, lora_path)
            finally:
                super().resume()
        self.paused_seconds += time.monotonic() - started

    def unload_lora_adapter(self, lora_name: str) -> None:
        with self._explained(f"unload {lora_name}"):
            super().unload_lora_adapter(lora_name)

    @contextmanager
    def _explained(self, task: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # TRL raises a bare Exception for an HTTP error
            message = f"the server at {self.server_url} could not {task}: {error}"
            raise VivekaError(message) from None
