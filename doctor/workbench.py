"""The scratch folder and the sizes that the numerical checks share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..config import Config, load_config
from ..storage.files import publishing
from ..training.memory import ModelShape

QWEN_1_5B = ModelShape(28, 1536, 12, 2, 128, 8960, 151936, is_tied=True)
_TINY = ModelShape(2, 64, 2, 1, 32, 256, 256, is_tied=True)


@dataclass(frozen=True)
class Workbench:
    scratch: Path
    is_tiny: bool

    @property
    def shape(self) -> ModelShape:
        return _TINY if self.is_tiny else QWEN_1_5B

    @property
    def prompt_tokens(self) -> int:
        """More than one block of the trainer's attention, and than one step of the server."""
        return 210 if self.is_tiny else 1100

    def config(self, model: Path, *overrides: str) -> Config:
        sizes = ["episode.max_total_tokens=512", "train.row_tokens=2048"] if self.is_tiny else []
        return load_config(None, [f"model.name={model}", *sizes, *overrides])

    def made(self, name: str, make: Callable[[Path], None]) -> Path:
        """A folder that the first check to need it fills."""
        folder = self.scratch / name
        if not folder.exists():
            with publishing(folder, durable=False) as draft:
                make(draft)
        return folder
