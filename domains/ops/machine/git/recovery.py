"""What a store's bytes still hold, for those who judge a command by its effect."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from ..invocation import Failure
from .store import STASH, Store, load


def _open(store: bytes) -> Store:
    try:
        return load(store)
    except Failure:
        return Store()


def _commit(store: Store, revision: str) -> str | None:
    if revision == "HEAD":
        return store.tip
    ref = store.full_name(revision)
    return store.objects.peel(store.refs[ref]) if ref else None


@lru_cache(256)
def recoverable(store: bytes) -> frozenset[bytes]:
    """Every file's content that a ref, HEAD, the index, a reflog or the stash leads to."""
    return frozenset(data for kind, data in _open(store).kept().values() if kind == "blob")


def tree_at(store: bytes, revision: str) -> Mapping[str, bytes] | None:
    """The content of each path at a branch, a tag or HEAD."""
    opened = _open(store)
    if not (commit := _commit(opened, revision)):
        return None
    files = sorted(opened.objects.files(commit).items())
    return {path: opened.objects.data(entry.id) for path, entry in files}


def subjects(store: bytes, revision: str) -> list[str] | None:
    """The subjects of a revision's history, newest first."""
    opened = _open(store)
    if not (commit := _commit(opened, revision)):
        return None
    objects = opened.objects
    return [objects.commit(id).subject for id in objects.newest_first(objects.ancestors(commit))]


def stash_count(store: bytes) -> int:
    return len(_open(store).logs.get(STASH, ()))
