"""Show changes: as a patch, as counts, or as names."""

from __future__ import annotations

import re
from difflib import unified_diff

from .changes import Change, compare
from .objects import Entry, Files, text
from .options import Options, parse
from .repository import Repository

FORMS = ("patch", "stat", "shortstat", "numstat", "name-only", "name-status", "summary")
DIFF_OPTIONS = (
    "p|u|patch stat? shortstat numstat name-only name-status summary s|no-patch U|unified= "
    "diff-filter= no-renames M|find-renames no-color color? no-ext-diff "
)


def _content(repo: Repository, path: str, entry: Entry | None) -> bytes:
    if not entry:
        return b""
    return repo.objects.data(entry.id) if entry.id in repo.objects else repo.tree.data(path)


def _hunks(repo: Repository, change: Change, context: int) -> list[str] | None:
    """None for a binary file."""
    sides = [_content(repo, change.path, entry) for entry in (change.old, change.new)]
    if any(b"\0" in data[:8000] for data in sides):
        return None
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text(data)) for data in sides)
    lines = list(unified_diff(old, new, n=context))[2:]
    return [
        line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines
    ]


def _patch(change: Change, hunks: list[str] | None) -> str:
    letter, source, path, old, new = change
    lines, mode = [f"diff --git a/{source} b/{path}"], ""
    if old and new and old.mode != new.mode:
        lines += [f"old mode {old.mode:o}", f"new mode {new.mode:o}"]
    elif old and new:
        mode = f" {new.mode:o}"
    elif entry := old or new:
        lines.append(f"{'new' if new else 'deleted'} file mode {entry.mode:o}")
    if letter == "R":
        lines += ["similarity index 100%", f"rename from {source}", f"rename to {path}"]
    if not (old and new and old.id == new.id):
        one, other = (entry.id[:7] if entry else "0" * 7 for entry in (old, new))
        lines.append(f"index {one}..{other}{mode}")
        one, other = f"a/{source}" if old else "/dev/null", f"b/{path}" if new else "/dev/null"
        if hunks is None:
            lines.append(f"Binary files {one} and {other} differ")
        elif hunks:
            lines += [f"--- {one}", f"+++ {other}"]
    return "\n".join([*lines, "".join(hunks or ())])


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _name(change: Change) -> str:
    return f"{change.source} => {change.path}" if change.letter == "R" else change.path


def _counts(changes: list[Change], hunks: list[list[str] | None], options: Options) -> list[str]:
    signs = ["".join(line[0] for line in lines or ()) for lines in hunks]
    counts = [(found.count("+"), found.count("-")) for found in signs]
    width, most = max(len(_name(c)) for c in changes), max(1, *map(sum, counts))
    lines, scale = [], min(1, 50 / most)
    for change, hunk, (plus, minus) in zip(changes, hunks, counts, strict=True):
        if options.has("numstat"):
            lines.append(f"{plus}\t{minus}\t{_name(change)}")
        if options.has("stat"):
            bar = "+" * -int(-plus * scale // 1) + "-" * -int(-minus * scale // 1)
            size = "Bin" if hunk is None else f"{plus + minus:{len(str(most))}} {bar}"
            lines.append(f" {_name(change):{width}} | {size}".rstrip())
    if options.has("stat", "shortstat"):
        plus, minus = map(sum, zip(*counts, strict=True))
        added = f", {plural(plus, 'insertion')}(+)" * bool(plus or not minus)
        removed = f", {plural(minus, 'deletion')}(-)" * bool(minus or not plus)
        lines.append(f" {plural(len(changes), 'file')} changed{added}{removed}")
    for change in changes if options.has("summary") else ():
        if change.letter == "R":
            lines.append(f" rename {_name(change)} (100%)")
        elif change.letter != "M" and (entry := change.old or change.new):
            lines.append(
                f" {'create' if change.new else 'delete'} mode {entry.mode:o} {change.path}"
            )
    return lines


def select(
    repo: Repository, old: Files, new: Files, paths: list[str], options: Options
) -> list[Change]:
    if paths:
        old, new = ({p: files[p] for p in repo.matching(paths, files)} for files in (old, new))
    letters = options.get("diff-filter")
    return [
        change
        for change in compare(old, new, not options.has("no-renames"))
        if change.letter.lower() not in letters
        and (change.letter in letters or letters == letters.lower())
    ]


def render(repo: Repository, changes: list[Change], options: Options, default: str = "") -> str:
    if not options.has(*FORMS):
        options = Options({default: [""], **options.values})
    if not changes or options.has("no-patch") or not options.has(*FORMS):
        return ""
    if options.has("name-only"):
        return "".join(f"{change.path}\n" for change in changes)
    if options.has("name-status"):
        starts = (f"R100\t{c.source}" if c.letter == "R" else c.letter for c in changes)
        return "".join(f"{start}\t{c.path}\n" for start, c in zip(starts, changes, strict=True))
    hunks = [_hunks(repo, change, options.number("unified", 3)) for change in changes]
    counts = "".join(f"{line}\n" for line in _counts(changes, hunks, options))
    patch = "".join(map(_patch, changes, hunks)) if options.has("patch") else ""
    return "\n".join(filter(None, (counts, patch)))


def summarize(repo: Repository, old: Files, new: Files, form: str) -> None:
    options = parse([f"--{form}", "--summary"], DIFF_OPTIONS)
    repo.out.append(render(repo, compare(old, new), options))
