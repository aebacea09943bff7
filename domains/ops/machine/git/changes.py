"""Compare and merge sets of files, and bring the working tree from one to another."""

from __future__ import annotations

from difflib import SequenceMatcher
from typing import NamedTuple

from ..invocation import Failure
from .objects import LINK, Entry, Files
from .repository import Repository
from .worktree import parents


class Change(NamedTuple):
    letter: str
    source: str  # differs from the path only in a rename
    path: str
    old: Entry | None
    new: Entry | None


def differing(old: Files, new: Files) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})


def compare(old: Files, new: Files, renames: bool = True) -> list[Change]:
    """Only a file that moved unchanged counts as renamed."""
    paths, changes = differing(old, new), {}
    gone = {old[path].id: path for path in reversed(paths) if renames and path not in new}
    moved = set()
    for path in paths:
        letter, source = "A" if path not in old else "M" if path in new else "D", path
        if letter == "A" and new[path].id in gone:
            letter, source = "R", gone.pop(new[path].id)
            moved.add(source)
        changes[path] = Change(letter, source, path, old.get(source), new.get(path))
    return [change for path, change in changes.items() if path not in moved]


def overwritten(paths: list[str], action: str, untracked: bool = False) -> Failure:
    what = "Your local changes to the following files"
    advice = "commit your changes or stash them"
    if untracked:
        what, advice = "The following untracked working tree files", "move or remove them"
    listed = "".join(f"\t{path}\n" for path in dict.fromkeys(paths))
    doing = "switch branches" if action == "checkout" else action
    return Failure(
        f"error: {what} would be overwritten by {action}:\n{listed}"
        f"Please {advice} before you {doing}.\nAborting"
    )


def carry(repo: Repository, old: Files, new: Files, action: str) -> None:
    """Move from one tree to another, keeping local changes. As in git, ignored files give way."""
    index, tree = repo.index, repo.tree
    paths = [p for p in differing(old, new) if p not in index or index[p] != new.get(p)]
    dirty, untracked = list[str](), list[str]()
    for path in paths:
        staged = index.get(path)
        if (staged != old.get(path) and (staged or path in new)) or (
            staged and (tree.is_folder(path) or tree.entry(path) not in (None, staged))
        ):
            dirty.append(path)
        elif not staged:
            for other in tree.in_the_way(path):
                if other not in index and not tree.is_ignored(other):
                    untracked.append(other)
                elif other in index and other not in paths and path in new:
                    dirty.append(other)
    if dirty or untracked:
        raise overwritten(dirty or untracked, action, not dirty)
    for path in paths:
        if path in new or path in index:
            repo.stage(path, new.get(path))
            repo.put(path, new.get(path))


def force(repo: Repository, new: Files) -> None:
    for path in sorted({*repo.index, *new}):
        repo.put(path, new.get(path))
    repo.store.index = dict(new)


def merge_files(repo: Repository, base: Files, ours: Files, theirs: Files) -> dict[str, Entry]:
    base, ours, theirs = dict(base), dict(ours), dict(theirs)
    conflicts, merged = [], {}
    for side, other in ((ours, theirs), (theirs, ours)):
        for letter, source, path, _, _ in compare(base, side):
            if letter == "R" and path not in other:
                if source in other:
                    base[path], other[path] = base.pop(source), other.pop(source)
                else:
                    conflicts.append(path)
    for path in sorted({*ours, *theirs}):
        was, mine, yours = base.get(path), ours.get(path), theirs.get(path)
        if was in (mine, yours) or mine == yours:
            entry = yours if was == mine else mine
        elif not (was and mine and yours and (entry := _merge_entry(repo, was, mine, yours))):
            conflicts.append(path)
            continue
        if entry:
            merged[path] = entry
    conflicts += [path for path in merged if any(above in merged for above in parents(path))]
    if conflicts:
        lines = "".join(f"CONFLICT (content): Merge conflict in {path}\n" for path in conflicts)
        raise Failure(
            f"{lines}error: resolving conflicts is not supported here; nothing was changed"
        )
    return merged


def _merge_entry(repo: Repository, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    contents = [repo.objects.data(entry.id) for entry in (base, ours, theirs)]
    if LINK in (ours.mode, theirs.mode) or any(b"\0" in data for data in contents):
        return None
    was, *sides = (data.splitlines(keepends=True) for data in contents)
    edits = {
        (start, end, b"".join(side[first:last]))
        for side in sides
        for tag, start, end, first, last in SequenceMatcher(None, was, side).get_opcodes()
        if tag != "equal"
    }
    lines, done = list[bytes](), -1
    for start, end, replacement in sorted(edits):
        if start <= done:  # edits that merely touch conflict in git too
            return None
        lines += [*was[max(done, 0) : start], replacement]
        done = end
    merged = repo.objects.add("blob", b"".join(lines + was[max(done, 0) :]))
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, merged)
