"""Run another `viveka` command beside this one."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import VivekaError


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def lines(self) -> list[str]:
        return self.log.read_text(encoding="utf-8", errors="replace").splitlines()

    def require_status(self, expected: int | None) -> None:
        """Waits for it to end. None is for a command that should still be running."""
        if (self.process.poll() if expected is None else self.process.wait()) != expected:
            said, status = "\n".join(self.lines[-15:]), self.process.returncode
            raise VivekaError(f"viveka {self.name} ended with status {status}:\n{said}")


@contextmanager
def started(logs: Path, name: str, *arguments: str) -> Iterator[Child]:
    """Its output goes to a file in the folder `logs`. It is always stopped."""
    log = logs / f"{name}.log"
    with log.open("wb") as output:
        command = [sys.executable, "-m", "viveka", name, *arguments]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield Child(name, process, log)
    finally:
        process.kill()  # this cannot be interrupted halfway
        process.wait()
