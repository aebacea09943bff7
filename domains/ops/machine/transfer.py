"""Copy a machine's files onto a shell's disk, and back."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .disk import Node

About = Mapping[str, Any]  # what bashkit says of a path
Times = dict[str, tuple[float, int]]

# These are bashkit's own, and long to list.
SYSTEM = frozenset({"/dev", "/proc", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/etc/ssl"})
_FITTED = ("", "/dev", "/etc", "/home", "/usr")


class Drive:
    """A disk that outlasts a command, so that the next need only write what differs."""

    def __init__(self, fs: Any, stock: frozenset[str]) -> None:
        self.fs, self.stock = fs, stock
        self.held: dict[str, tuple[Node, About]] = {}  # as loaded, and untouched since
        self.times: Times = {}  # as loaded
        self.touched: set[str] = set()

    def load(self, nodes: Mapping[str, Node], times: Times) -> None:
        fs, stale, self.held = self.fs, self.held, {}
        # Folders, and then the oldest first, because `test -nt` goes by bashkit's own stamps.
        # So all that follows the first difference is written again.
        order = sorted(path for path, node in nodes.items() if node.kind == "directory")
        files = ((node.modified, path) for path, node in nodes.items() if node.kind != "directory")
        order += (path for _, path in sorted(files))
        for path in order:
            if path in stale and stale[path][0] == nodes[path]:
                self.held[path] = stale.pop(path)
            elif path not in self.stock:
                break
        self._remove(stale)
        for path in order:
            node = nodes[path]
            if path not in self.held:
                _write(fs, path, node)
                if node.kind != "symlink" and path not in self.stock:
                    self.held[path] = node, fs.stat(path)
            stamped = node.kind == "file" and path in self.held
            times[path] = self.held[path][1]["modified"] if stamped else 0, node.modified
        self.times = dict(times)

    def save(self, before: Mapping[str, Node], times: Times, now: int) -> dict[str, Node]:
        fs, stock, loaded = self.fs, self.stock, self.held
        nodes, unused, self.held, self.touched = {}, {}, {}, set()
        for path, about in entries(fs):
            old = before.get(path)
            if old is None and path in stock:
                if about["file_type"] == "directory":
                    unused[path] = _read(fs, path, about, old, times, now)
                continue
            was, folder = loaded.get(path), path.rpartition("/")[0]
            if (
                old
                and was == (old, about)
                and times.get(path) == self.times[path]
                and (folder in self.held or folder in stock or not folder)
                # The stamps are not proof, since a command can set them.
                and (old.kind == "directory" or fs.read_file(path) == old.data)
            ):
                nodes[path], self.held[path] = old, (old, about)
                continue
            node = _read(fs, path, about, old, times, now)
            nodes[path] = old if old and old == node else node
            if path not in stock:
                self.touched.add(path)
            while old is None and (path := posixpath.dirname(path)) in unused:
                nodes[path] = unused.pop(path)
        return dict(sorted(nodes.items()))

    def tidy(self) -> None:
        self._remove(self.touched)

    def fittings(self) -> dict[str, About]:
        """What is in the system's small folders, and is not a machine's."""
        return {"/": self.fs.stat("/")} | {
            path: entry["metadata"]
            for folder in _FITTED
            for entry in self.fs.read_dir(folder or "/")
            if (path := f"{folder}/{entry['name']}") not in self.held
        }

    def _remove(self, paths: Collection[str]) -> None:
        for path in paths:
            if path.rpartition("/")[0] not in paths:
                self.fs.remove(path, True)


def _write(fs: Any, path: str, node: Node) -> None:
    if node.kind == "symlink":
        fs.symlink(node.data.decode(), path)
        return
    if node.kind == "directory":
        fs.mkdir(path, True)
    else:
        fs.write_file(path, node.data)
    if node.mode != (0o644 if node.kind == "file" else 0o755):
        fs.chmod(path, node.mode)


def _read(fs: Any, path: str, about: About, old: Node | None, times: Times, now: int) -> Node:
    kind, mode, when = about["file_type"], about["mode"], modified(times, path, about, now)
    if kind == "directory":
        return Node("directory", b"", mode, when)
    if kind == "symlink":
        return Node("symlink", fs.read_link(path).encode(), old.mode if old else 0o777, when)
    rewritten = path in times and times[path][0] != about["modified"]
    if rewritten and mode == 0o644 and old and old.kind == "file":
        mode = old.mode  # bashkit's `>` forgets it
    return Node("file", fs.read_file(path), mode, when)


def modified(times: Times, path: str, about: About, now: int) -> int:
    """A file that has been written since its time was noted has another stamp."""
    stamp, seconds = times.get(path, (0, now))
    return seconds if stamp == (about["modified"] if about["file_type"] == "file" else 0) else now


def entries(fs: Any) -> Iterator[tuple[str, About]]:
    """Every path outside the system's folders, each after its parent."""
    folders = [""]
    for folder in folders:
        for entry in fs.read_dir(folder or "/"):
            path, about = f"{folder}/{entry['name']}", entry["metadata"]
            if path not in SYSTEM:
                yield path, about
                if about["file_type"] == "directory":
                    folders.append(path)
