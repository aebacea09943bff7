"""Git's objects by id. Each comes after all that it points to, so there are no cycles."""

from __future__ import annotations

import hashlib
import stat
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from dulwich import objects as dulwich

FILE, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000


class Entry(NamedTuple):
    mode: int
    id: str


Files = Mapping[str, Entry]  # by path from the top of the working tree


class Signature(NamedTuple):
    who: str
    when: int


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().split("\n\n")[0].replace("\n", " ")


def identify(kind: str, data: bytes) -> str:
    return hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(data), data)).hexdigest()


def text(data: bytes) -> str:
    return data.decode(errors="replace")


@lru_cache(2048)
def _commit(data: bytes) -> Commit:
    raw = dulwich.Commit.from_string(data)
    assert isinstance(raw, dulwich.Commit)
    if not (0 <= raw.author_time < 2**37 and 0 <= raw.commit_time < 2**37):
        raise ValueError("no such date")
    author = Signature(text(raw.author), raw.author_time)
    committer = Signature(text(raw.committer), raw.commit_time)
    parents = tuple(map(text, raw.parents))
    return Commit(text(raw.tree), parents, author, committer, text(raw.message))


@lru_cache(1024)
def _tree(data: bytes) -> Files:
    return {text(name): Entry(mode, text(id)) for name, mode, id in dulwich.parse_tree(data, 20)}


class Objects(dict[str, tuple[str, bytes]]):
    def add(self, kind: str, data: bytes) -> str:
        self.setdefault(id := identify(kind, data), (kind, data))
        return id

    def data(self, id: str) -> bytes:
        return self[id][1]

    def commit(self, id: str) -> Commit:
        return _commit(self.data(id))

    def entries(self, tree: str) -> Files:
        return _tree(self.data(tree))

    def peel(self, id: str) -> str:
        """What an annotated tag points to; any other object is itself."""
        return text(self.data(id)[7:47]) if self[id][0] == "tag" else id

    def files(self, commit: str | None) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        todo = [("", self.commit(commit).tree)] if commit else []
        for folder, tree in todo:
            for name, entry in self.entries(tree).items():
                if entry.mode == stat.S_IFDIR:
                    todo.append((f"{folder}{name}/", entry.id))
                else:
                    found[folder + name] = entry
        return found

    def add_tree(self, files: Files) -> str:
        rows, folders = {}, dict[str, dict[str, Entry]]()
        for path, entry in sorted(files.items()):
            name, slash, rest = path.partition("/")
            if slash:
                folders.setdefault(name, {})[rest] = entry
            else:
                rows[name] = entry
        for name, inside in folders.items():
            rows[f"{name}/"] = Entry(stat.S_IFDIR, self.add_tree(inside))
        lines = (
            b"%o %s\0%s" % (mode, name.rstrip("/").encode(), bytes.fromhex(id))
            for name, (mode, id) in sorted(rows.items())
        )
        return self.add("tree", b"".join(lines))

    def add_commit(self, commit: Commit) -> str:
        lines = [f"tree {commit.tree}", *(f"parent {parent}" for parent in commit.parents)]
        lines.append("author {} {} +0000".format(*commit.author))
        lines.append("committer {} {} +0000".format(*commit.committer))
        return self.add("commit", "\n".join([*lines, "", commit.message]).encode())

    def links(self, id: str) -> list[tuple[str, str]]:
        """The kind and id of each object that this one points to."""
        kind = self[id][0]
        if kind == "commit":
            commit = self.commit(id)
            return [("tree", commit.tree), *(("commit", parent) for parent in commit.parents)]
        if kind == "tree":
            entries = self.entries(id).values()
            return [("tree" if mode == stat.S_IFDIR else "blob", id) for mode, id in entries]
        return [("commit", self.peel(id))] if kind == "tag" else []

    def reachable(self, roots: Iterable[str]) -> Objects:
        wanted = set(roots)
        for id in reversed(self):
            if id in wanted and self[id][0] != "blob":
                wanted.update(linked for _, linked in self.links(id))
        return Objects({id: value for id, value in self.items() if id in wanted})

    def ancestors(self, *tips: str | None) -> set[str]:
        """These commits and all before them."""
        seen, todo = set[str](), [self.peel(tip) for tip in tips if tip]
        for id in todo:
            if id not in seen:
                seen.add(id)
                todo += self.commit(id).parents
        return seen

    def newest_first(self, commits: set[str]) -> list[str]:
        ordered = [id for id in reversed(self) if id in commits]
        return sorted(ordered, key=lambda id: -self.commit(id).committer.when)

    def only_in(self, tip: str | None, other: str | None) -> list[str]:
        """The commits of `other..tip`, parents first."""
        commits = self.ancestors(tip) - self.ancestors(other)
        return [id for id in self if id in commits]

    def merge_base(self, one: str, other: str) -> str | None:
        common = self.ancestors(one) & self.ancestors(other)
        return next((id for id in reversed(self) if id in common), None)
