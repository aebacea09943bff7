"""The virtual disk as a kernel would offer it: links resolved, times kept, errors named."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..invocation import Failure, Invocation
from ..transfer import SYSTEM, modified

MAX_FILE = 2_000_000  # bytes, as in bashkit's hardened profile
MAX_VISITS = 10_000
MISSING = "No such file or directory"


class FileError(Failure):
    """One file could not be used. A program may go on to the next."""


class Entry(NamedTuple):
    path: str  # absolute, through no link
    kind: str
    size: int
    mode: int
    modified: int

    @property
    def is_folder(self) -> bool:
        return self.kind == "directory"


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def last_name(typed: str) -> str:
    return posixpath.basename(typed.rstrip("/"))


class Files:
    def __init__(self, call: Invocation) -> None:
        self.call, self.fs, self.cwd = call, call.fs, call.cwd
        self.visits = 0

    def target(self, path: str) -> str | None:
        try:
            return str(self.fs.read_link(path))
        except RuntimeError:
            return None

    def resolve(self, typed: str, follow: bool = True, lenient: bool = False) -> str:
        """The real path. Its last part need not exist, and a final slash follows a link."""
        if not typed:
            raise FileError(MISSING)
        follow = follow or typed.endswith("/")
        parts = [part for part in posixpath.join(self.cwd, typed).split("/") if part][::-1]
        path, links = "", 0
        while parts:
            part = parts.pop()
            if part in (".", ".."):
                path = path if part == "." else path.rpartition("/")[0]
                continue
            step = f"{path}/{part}"
            if (parts or follow) and (target := self.target(step)) is not None:
                if (links := links + 1) > 40:
                    raise FileError("Too many levels of symbolic links")
                parts += [part for part in target.split("/") if part][::-1]
                path = "" if target.startswith("/") else path
                continue
            path = step
            if parts and not lenient:
                if not (entry := self._followed(path)):
                    raise FileError(MISSING)
                if not entry.is_folder:
                    raise FileError("Not a directory")
        return path or "/"

    def at(self, path: str) -> Entry | None:
        """What is at a real path."""
        if self.target(path) is not None:
            return self._entry(path, {"file_type": "symlink"})
        return self._followed(path)

    def _followed(self, path: str) -> Entry | None:
        try:
            return self._entry(path, self.fs.stat(path))
        except RuntimeError:
            return None

    def _entry(self, path: str, about: dict[str, Any]) -> Entry:
        kind, when = about["file_type"], modified(self.call.times, path, about, self.call.now)
        if kind == "symlink":
            return Entry(path, kind, len(self.target(path) or ""), 0o777, when)
        return Entry(
            path, kind, 4096 if kind == "directory" else about["size"], about["mode"], when
        )

    def get(self, typed: str, follow: bool = True) -> Entry:
        if not (entry := self.at(self.resolve(typed, follow))):
            raise FileError(MISSING)
        if typed.endswith("/") and not entry.is_folder:
            raise FileError("Not a directory")
        return entry

    def find(self, typed: str, follow: bool = True) -> Entry | None:
        try:
            return self.get(typed, follow)
        except FileError:
            return None

    def children(self, folder: Entry) -> dict[str, Entry]:
        if not folder.is_folder or not self.fs.exists(folder.path):
            return {}
        found = {entry["name"]: entry["metadata"] for entry in self.fs.read_dir(folder.path)}
        self.visits += len(found)
        if self.visits > MAX_VISITS:
            raise Failure("resource limit exceeded: too many files")
        start = folder.path.rstrip("/")
        return {name: self._entry(f"{start}/{name}", found[name]) for name in sorted(found)}

    def walk(self, shown: str, entry: Entry) -> Iterator[tuple[str, Entry]]:
        yield shown, entry
        for name, child in self.children(entry).items():
            yield from self.walk(posixpath.join(shown, name), child)

    def read(self, typed: str) -> bytes:
        entry = self.get(typed)
        if entry.is_folder:
            raise FileError("Is a directory")
        return bytes(self.fs.read_file(entry.path))

    def write(self, typed: str, data: bytes) -> str:
        path = self.resolve(typed)
        old = self.at(path)
        if typed.endswith("/") or (old and old.is_folder):
            raise FileError("Is a directory" if old and old.is_folder else "Not a directory")
        if path != "/dev/null":
            self.check_writable(path)
            self.fs.write_file(path, data)
            if old:
                self.fs.chmod(path, old.mode)
        return path

    def check_writable(self, path: str) -> None:
        # What was put there would be gone by the next command.
        if path == "/" or any(within(path, folder) for folder in SYSTEM):
            raise FileError("Permission denied")

    def remove(self, path: str) -> None:
        """Remove a file, a link or an empty folder."""
        self.check_writable(path)
        if (entry := self.at(path)) and entry.is_folder and self.fs.read_dir(path):
            raise FileError("Directory not empty")
        try:
            self.fs.remove(path)
        except RuntimeError as error:
            raise FileError("Permission denied" if entry else MISSING) from error
        self.call.times.pop(path, None)

    def rename(self, entry: Entry, path: str) -> None:
        self.check_writable(entry.path)
        self.check_writable(path)
        moved = list(self.walk(path, entry))
        if self.at(path):
            self.remove(path)
        self.fs.rename(entry.path, path)
        for new, old in moved:
            self.call.times.pop(old.path, None)
            self.set_time(new, old.modified)

    def set_time(self, path: str, seconds: int) -> None:
        if entry := self.at(path):
            stamp = self.fs.stat(path)["modified"] if entry.kind == "file" else 0
            self.call.times[path] = stamp, seconds
