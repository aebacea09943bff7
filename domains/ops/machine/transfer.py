"""Copy a machine's files onto a shell's disk, and back."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from .disk import Node

Times = dict[str, tuple[float, int]]

# These are bashkit's own, and long to list.
SYSTEM = frozenset({"/dev", "/proc", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/etc/ssl"})


def load(fs: Any, nodes: Mapping[str, Node], times: Times) -> None:
    files = []
    for path, node in nodes.items():
        if node.kind != "directory":
            files.append((node.modified, path, node))
            continue
        fs.mkdir(path, True)
        if node.mode != 0o755:
            fs.chmod(path, node.mode)
        times[path] = 0, node.modified
    # Oldest first, because `test -nt` goes by bashkit's own stamps.
    for _, path, node in sorted(files):
        if node.kind == "symlink":
            fs.symlink(node.data.decode(), path)
            times[path] = 0, node.modified
            continue
        fs.write_file(path, node.data)
        if node.mode != 0o644:
            fs.chmod(path, node.mode)
        times[path] = fs.stat(path)["modified"], node.modified


def modified(times: Times, path: str, about: Mapping[str, Any], now: int) -> int:
    """A file that has been written since its time was noted has another stamp."""
    stamp, seconds = times.get(path, (0, now))
    return seconds if stamp == (about["modified"] if about["file_type"] == "file" else 0) else now


def save(
    fs: Any, before: Mapping[str, Node], times: Times, now: int, stock: frozenset[str]
) -> dict[str, Node]:
    nodes, unused = {}, {}
    for path, about in entries(fs):
        kind, old = about["file_type"], before.get(path)
        when = modified(times, path, about, now)
        if kind == "directory":
            node = Node("directory", b"", about["mode"], when)
        elif old is None and path in stock:
            continue
        elif kind == "symlink":
            node = Node("symlink", fs.read_link(path).encode(), old.mode if old else 0o777, when)
        else:
            mode = about["mode"]
            rewritten = path in times and times[path][0] != about["modified"]
            if rewritten and mode == 0o644 and old and old.kind == "file":
                mode = old.mode  # bashkit's `>` forgets it
            node = Node("file", fs.read_file(path), mode, when)
        if old is None and path in stock:
            unused[path] = node
            continue
        nodes[path] = old if old and old == node else node
        while old is None and (path := posixpath.dirname(path)) in unused:
            nodes[path] = unused.pop(path)
    return dict(sorted(nodes.items()))


def entries(fs: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Every path outside the system's folders, each after its parent."""
    folders = [""]
    for folder in folders:
        for entry in fs.read_dir(folder or "/"):
            path, about = f"{folder}/{entry['name']}", entry["metadata"]
            if path not in SYSTEM:
                yield path, about
                if about["file_type"] == "directory":
                    folders.append(path)
