"""The working tree. Changes wait until a command has succeeded, so a refusal changes nothing."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from functools import cached_property, lru_cache
from io import BytesIO
from typing import Any

from dulwich.ignore import Pattern, read_ignore_patterns
from dulwich.wildmatch import MalformedPattern

from ..invocation import Invocation
from .objects import EXECUTABLE, FILE, LINK, Entry, identify, text
from .options import unsupported
from .store import is_safe


def read(fs: Any, path: str) -> bytes | None:
    try:
        return bytes(fs.read_file(path))
    except RuntimeError:
        return None


def parents(path: str) -> list[str]:
    """The folders above a path, outermost first."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"] if "/" in path else []


@lru_cache(256)
def patterns(data: bytes) -> list[tuple[int, Pattern]]:
    found = []
    for number, line in enumerate(data.splitlines(), 1):
        for pattern in read_ignore_patterns(BytesIO(line)):
            if len(re.findall(rb"\*+", pattern)) > 4:  # matching it could take for ever
                raise unsupported(f"the ignore pattern '{text(pattern)}', with so many stars,")
            with suppress(MalformedPattern):
                found.append((number, Pattern(pattern)))
    return found[::-1]


class Worktree:
    def __init__(self, fs: Any, root: str) -> None:
        self.fs, self.root = fs, root.rstrip("/")
        self.folders: set[str] = set()  # these two are filled along with `modes`
        self.nested: set[str] = set()  # folders that are repositories of their own
        self.pending: dict[str, bytes | None] = {}
        self._rules: dict[str, list[tuple[int, Pattern]]] = {}

    @cached_property
    def modes(self) -> dict[str, int]:
        """Every file and link, ignored or not."""
        found, todo = {}, [""]
        for folder in todo if self.fs.exists(f"{self.root}/") else ():
            for item in self.fs.read_dir(f"{self.root}/{folder}"):
                path, about = folder + item["name"], item["metadata"]
                if item["name"] == ".git" and folder:
                    self.nested.add(folder[:-1])
                if not is_safe(path):
                    continue
                if about["file_type"] == "directory":
                    self.folders.add(path)
                    todo.append(f"{path}/")
                elif about["file_type"] == "symlink":
                    found[path] = LINK
                else:
                    found[path] = EXECUTABLE if about["mode"] & 0o100 else FILE
        return dict(sorted(found.items()))

    def data(self, path: str) -> bytes:
        if path in self.pending:
            return self.pending[path] or b""
        if self.modes[path] == LINK:
            return str(self.fs.read_link(f"{self.root}/{path}")).encode()
        return read(self.fs, f"{self.root}/{path}") or b""

    def entry(self, path: str) -> Entry | None:
        mode = self.modes.get(path)
        return Entry(mode, identify("blob", self.data(path))) if mode else None

    def is_folder(self, path: str) -> bool:
        return path not in self.modes and path in self.folders

    def inside(self, folder: str) -> list[str]:
        return [path for path in self.modes if path.startswith(f"{folder}/")]

    def in_the_way(self, path: str) -> list[str]:
        """The files that writing this one would destroy."""
        found = [other for other in (*parents(path), path) if other in self.modes]
        return found + self.inside(path) if path in self.folders else found

    def rule(self, path: str) -> tuple[str, int, Pattern] | None:
        """The file, line and pattern that decide whether a path is ignored."""
        found, above = None, [""]
        for name in (*parents(path), path):
            found = self._last_rule(above, name, name != path or self.is_folder(path))
            if found and found[2].is_exclude:
                break
            above.append(f"{name}/")
        return found

    def _last_rule(
        self, above: list[str], name: str, is_folder: bool
    ) -> tuple[str, int, Pattern] | None:
        sources = [(folder, f"{folder}.gitignore") for folder in reversed(above)]
        for folder, source in (*sources, ("", ".git/info/exclude")):
            if source not in self._rules:
                self._rules[source] = patterns(read(self.fs, f"{self.root}/{source}") or b"")
            for number, pattern in self._rules[source]:
                if pattern.matches(name[len(folder) :].encode(), is_folder):
                    return source, number, pattern
        return None

    def is_ignored(self, path: str) -> bool:
        rule = self.rule(path)
        return rule is not None and rule[2].is_exclude

    def write(self, path: str, mode: int, data: bytes) -> None:
        for other in self.in_the_way(path):
            self.remove(other)
        self.modes[path], self.pending[path] = mode, data
        self.folders.update(parents(path))

    def remove(self, path: str) -> None:
        if self.modes.pop(path, None):
            self.pending[path] = None

    def flush(self, call: Invocation) -> None:
        # Outermost first, so that nothing is deleted through a link that a folder replaces.
        for path in sorted(self.pending):
            if self._delete(path) and path not in self.modes:
                self._delete_empty_parents(path, call.cwd)
        for path, data in self.pending.items():
            if data is None:
                continue
            full = f"{self.root}/{path}"
            if path in self.folders and self.fs.exists(full):
                self.fs.remove(full, True)
            self.fs.mkdir(posixpath.dirname(full), True)
            if self.modes[path] == LINK:
                self.fs.symlink(text(data), full)
            else:
                self.fs.write_file(full, data)
                self.fs.chmod(full, 0o755 if self.modes[path] == EXECUTABLE else 0o644)
                # Unless noted, this is taken for a `>`, and the file gets its old mode back.
                call.times[full] = self.fs.stat(full)["modified"], call.now
        self.pending = {}

    def _delete_empty_parents(self, path: str, cwd: str) -> None:
        for folder in reversed(parents(path)):
            if f"{self.root}/{folder}" == cwd or not self._delete(folder):
                break

    def _delete(self, path: str) -> bool:
        try:
            self.fs.remove(f"{self.root}/{path}", False)
        except RuntimeError:
            return False
        return True
