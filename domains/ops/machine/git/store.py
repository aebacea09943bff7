"""All that a repository or a remote knows, and its form as bytes, which anyone may have written."""

from __future__ import annotations

import json
import re
import zlib
from dataclasses import dataclass, field
from functools import lru_cache

from dulwich.errors import FileFormatException

from .objects import EXECUTABLE, FILE, LINK, Entry, Objects
from .options import fatal

STORE = ".git/store"
HEADS, TAGS, REMOTES, STASH = "refs/heads/", "refs/tags/", "refs/remotes/", "refs/stash"
_MAGIC = b"git store 1\n"
_MOST_BYTES, _MOST_CACHED_BYTES, _MOST_FILES, _LONGEST_PATH = 2**24, 2**19, 20_000, 512
_BAD_PATH = re.compile(r"(^|/)(\.|\.\.|\.git|)(/|\Z)|[\0\ud800-\udfff]")


@dataclass
class Store:
    objects: Objects = field(default_factory=Objects)
    head: str = f"{HEADS}main"  # a branch's ref, or a commit's id when detached
    refs: dict[str, str] = field(default_factory=dict)
    index: dict[str, Entry] = field(default_factory=dict)
    # Each ref's past ids with their reasons, newest first. The stash is the log of its ref.
    logs: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    before: str = ""  # ORIG_HEAD, which keeps nothing alive

    def copy(self) -> Store:
        refs, index, logs = dict(self.refs), dict(self.index), dict(self.logs)
        return Store(Objects(self.objects), self.head, refs, index, logs, self.before)

    @property
    def tip(self) -> str | None:
        return self.refs.get(self.head) if self.head.startswith(HEADS) else self.head

    def under(self, prefix: str) -> dict[str, str]:
        refs = sorted(self.refs.items())
        return {ref.removeprefix(prefix): id for ref, id in refs if ref.startswith(prefix)}

    def full_name(self, name: str) -> str | None:
        names = (prefix + name for prefix in ("", "refs/", TAGS, HEADS, REMOTES))
        return next((ref for ref in names if ref in self.refs), None)

    def kept(self) -> Objects:
        """What a ref, HEAD, the index, a reflog or the stash still leads to."""
        logged = (id for log in self.logs.values() for id, _ in log)
        staged = (entry.id for entry in self.index.values())
        return self.objects.reachable([self.tip or "", *self.refs.values(), *logged, *staged])


def short_name(ref: str) -> str:
    return re.sub(r"^refs/(heads|tags|remotes)/", "", ref)


def is_safe(path: str) -> bool:
    return len(path) <= _LONGEST_PATH and not _BAD_PATH.search(path)


def dump(store: Store) -> bytes:
    sizes = [(kind, len(data)) for kind, data in store.objects.values()]
    parts = [sizes, store.head, store.refs, store.index, store.logs, store.before]
    header = json.dumps(parts, sort_keys=True)
    body = b"".join([header.encode(), b"\n", *(data for _, data in store.objects.values())])
    if len(body) > _MOST_BYTES or len(store.index) > _MOST_FILES:
        raise fatal("unable to write to the repository: No space left on device")
    return _MAGIC + zlib.compress(body, 1)


def load(data: bytes) -> Store:
    """The result is shared: copy it before changing it."""
    try:
        small = _cached(data) if len(data) <= _MOST_CACHED_BYTES else None
        if store := small or _read(data, _MOST_BYTES):
            return store
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        pass
    except (zlib.error, FileFormatException, AssertionError, OverflowError):
        pass
    raise fatal("the repository's store is corrupt")


@lru_cache(256)
def _cached(data: bytes) -> Store | None:
    return _read(data, _MOST_CACHED_BYTES)


def _read(data: bytes, limit: int) -> Store | None:
    if not data:
        return Store()
    _require(data.startswith(_MAGIC))
    stream = zlib.decompressobj()
    header, _, body = stream.decompress(data[len(_MAGIC) :], limit + 1).partition(b"\n")
    if not stream.eof:
        return None
    sizes, head, refs, index, logs, before = json.loads(header)
    store = Store(_objects(sizes, body), head, refs, before=before)
    store.index = {path: Entry(*entry) for path, entry in index.items()}
    store.logs = {ref: tuple((id, why) for id, why in log) for ref, log in logs.items()}
    objects = store.objects
    for path, (mode, id) in store.index.items():
        _require(is_safe(path) and isinstance(mode, int) and mode in (FILE, EXECUTABLE, LINK))
        _require(objects[id][0] == "blob")
    for ref, id in refs.items():
        _require(objects[objects.peel(id) if ref.startswith(TAGS) else id][0] == "commit")
    logged = [entry for log in store.logs.values() for entry in log]
    _require(all(objects[id][0] == "commit" for id, _ in logged))
    _require(head.startswith(HEADS) or objects[head][0] == "commit")
    "".join([head, before, *refs, *logs, *(why for _, why in logged)]).encode()  # all must be text
    return store


def _objects(sizes: list[tuple[str, int]], body: bytes) -> Objects:
    objects, start = Objects(), 0
    # A few small trees can name one another into millions of files, so each is measured.
    counts, depths = dict[str, int](), dict[str, int]()
    for kind, size in sizes:
        _require(kind in ("blob", "tree", "commit", "tag") and size >= 0)
        id = objects.add(kind, body[start : start + size])
        start += size
        links = objects.links(id)
        _require(all(objects[linked][0] == wanted for wanted, linked in links))
        if kind == "tree":
            names = objects.entries(id)
            _require("/" not in "".join(names) and not {"", ".", "..", ".git"} & names.keys())
            counts[id] = 1 + sum(counts.get(linked, 1) for _, linked in links)
            depths[id] = 1 + max((depths.get(linked, 0) for _, linked in links), default=0)
            _require(counts[id] <= 4 * _MOST_FILES and depths[id] <= _LONGEST_PATH // 2)
    return objects


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("a damaged store")
