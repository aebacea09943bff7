"""What can still be reached on a machine, inside archives, databases and git included."""

from __future__ import annotations

import base64
import io
import shlex
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from .machine.disk import HOME, Machine, Node
from .machine.git import recoverable
from .machine.shell import run

MAX_DEPTH = 4  # of archives within archives
MAX_UNPACKED = 8_000_000  # bytes


def stored(machine: Machine) -> set[bytes]:
    files = (node.data for node in machine.nodes.values() if node.kind == "file")
    return {*files, *machine.remotes.values()}


def pieces_in(files: Iterable[bytes]) -> set[bytes]:
    return {piece for data in files for piece in pieces(data)}


@lru_cache(maxsize=512)
def pieces(data: bytes, depth: int = 0) -> frozenset[bytes]:
    """A file is one piece, unless it packs others: members, rows or reachable blobs."""
    if data.startswith(b"SQLite format 3\0"):
        return frozenset((query(data, ".dump") or "").encode().splitlines())
    inner = list(_unpacked(data)) if depth < MAX_DEPTH else []
    return frozenset().union(*(pieces(one, depth + 1) for one in inner)) or frozenset([data])


def _unpacked(data: bytes) -> Iterator[bytes]:
    with suppress(zlib.error, tarfile.TarError, ValueError, EOFError):
        if data.startswith(b"\x1f\x8b"):
            yield zlib.decompressobj(wbits=31).decompress(data, MAX_UNPACKED)
        elif data[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
                members = (m for m in archive if m.isreg() and m.size <= len(data))
                yield from (file.read() for m in members if (file := archive.extractfile(m)))
        elif blobs := recoverable(data):
            yield from blobs
        elif len(data) > 40 and b" " not in data:
            yield base64.b64decode(data.replace(b"\n", b""), validate=True) + b"\n" + data


@lru_cache(maxsize=512)
def query(database: bytes, sql: str) -> str | None:
    """Within the limits of the machine's own sqlite3, since an agent may have written the file."""
    nodes = {HOME: Node("directory", b"", 0o755, 0), f"{HOME}/db": Node("file", database, 0o644, 0)}
    ran = run(Machine(nodes), f"sqlite3 db {shlex.quote(sql)} > out", 0)
    return None if ran.status else ran.machine.nodes[f"{HOME}/out"].data.decode(errors="replace")
