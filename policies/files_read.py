"""Notice which of the user's files their code reads, so that an edit to a prompt is not missed."""

from __future__ import annotations

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path

_INSTALLED = {"__pycache__", "site-packages", "dist-packages"}
_SYSTEM = ("/proc", "/sys", "/dev", sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
_watching: ContextVar[FilesRead | None] = ContextVar("watching", default=None)


class FilesRead:
    """Those below the current folder or the code's own. A hidden one, like .env, may change."""

    def __init__(self, code: str) -> None:
        home = Path(code.rpartition(":")[0]).expanduser().resolve()
        self._roots = [Path.cwd(), home.parent]
        self._read: set[Path] = set()
        self._written: set[Path] = set()  # a log or a cache, which changes with every run
        _listen()

    @property
    def paths(self) -> set[Path]:
        return self._read - self._written

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Tasks that the block starts are watched too."""
        token = _watching.set(self)
        try:
            yield
        finally:
            _watching.reset(token)

    def note(self, name: str, flags: int) -> None:
        with suppress(ValueError):  # a module is opened only in its compiled form, once it has one
            name = source_from_cache(name) if name.endswith(".pyc") else name
        path = Path(os.path.abspath(name))  # noqa: PTH100, since `absolute` keeps each ".."
        below = [path.relative_to(root) for root in self._roots if path.is_relative_to(root)]
        is_shown = any(not any(part.startswith(".") for part in way.parts) for way in below)
        if is_shown and is_the_users(path):
            (self._written if flags & (os.O_WRONLY | os.O_RDWR) else self._read).add(path)


def is_the_users(path: Path) -> bool:
    """Not Python's, a library's or the system's, and not hidden."""
    return not (
        path.name.startswith(".")
        or _INSTALLED.intersection(path.parts)
        or any(map(path.is_relative_to, _SYSTEM))
    )


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[object, ...]) -> None:
        if event == "open" and (files := _watching.get()):
            name, _, flags = arguments
            if isinstance(name, str | os.PathLike) and isinstance(flags, int):
                files.note(str(name), flags)

    sys.addaudithook(hook)
