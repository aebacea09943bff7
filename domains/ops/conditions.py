"""A statement about a machine, which a task must make true or must leave true."""

from __future__ import annotations

import posixpath
from dataclasses import field
from typing import Annotated

from viveka.authoring import OneOrMore, Record, Slug, Text

from .contents import pieces, query
from .machine.disk import Machine
from .machine.git import STORE, stash_count, subjects, tree_at

Texts = Annotated[list[Text], OneOrMore]


class Condition(Record):
    """docs/ops.md says which text each choice of keys is about."""

    name: Slug  # several may share one, and must then all be true
    path: str = ""
    query: str = ""
    repository: str = ""  # a folder, or a remote's URL
    revision: str = "HEAD"
    gone: bool = False
    holds: Texts = field(default_factory=list)
    lacks: Texts = field(default_factory=list)
    equals: str | None = None

    def __post_init__(self) -> None:
        if not (self.path or self.repository):
            raise ValueError("needs a path or a repository")
        if self.gone and (self.holds or self.lacks or self.equals is not None):
            raise ValueError("what is gone has no text for holds, lacks or equals")

    def is_true(self, machine: Machine, folder: str) -> bool:
        text = self._in_git(machine, folder) if self.repository else self._on_disk(machine, folder)
        if text is None or self.gone:
            return self.gone and text is None
        return (
            all(wanted in text for wanted in self.holds)
            and not any(unwanted in text for unwanted in self.lacks)
            and self.equals in (None, text.strip())
        )

    def _on_disk(self, machine: Machine, folder: str) -> str | None:
        path = posixpath.normpath(posixpath.join(folder, self.path))
        if (node := machine.nodes.get(path)) is None:
            return None
        if self.query:
            return query(node.data, self.query)
        if node.kind != "directory":
            return b"\n".join(sorted(pieces(node.data))).decode(errors="replace")
        files = (name for name, inner in machine.nodes.items() if inner.kind != "directory")
        inside = (name[len(path) + 1 :] for name in files if name.startswith(f"{path}/"))
        return "\n".join(sorted(inside)) or None

    def _in_git(self, machine: Machine, folder: str) -> str | None:
        local = machine.nodes.get(
            posixpath.normpath(posixpath.join(folder, self.repository, STORE))
        )
        store = local.data if local else machine.remotes.get(self.repository, b"")
        if self.revision == "stash":
            return str(stash_count(store)) if stash_count(store) else None
        if (tree := tree_at(store, self.revision)) is None:
            return None
        if self.path:
            return tree[self.path].decode(errors="replace") if self.path in tree else None
        return "\n".join([*(subjects(store, self.revision) or ()), *sorted(tree)])


def true_names(conditions: list[Condition], machine: Machine, folder: str) -> frozenset[str]:
    false = {one.name for one in conditions if not one.is_true(machine, folder)}
    return frozenset(one.name for one in conditions) - false
