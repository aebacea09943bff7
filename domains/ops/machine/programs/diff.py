"""diff, for files and folders."""

from __future__ import annotations

import posixpath
from difflib import SequenceMatcher, unified_diff
from fnmatch import fnmatchcase

from ..invocation import Failure
from .files import last_name
from .job import Job, number, program

MAX_PAIRS = 9_000_000  # of lines, because matching them is quadratic


@program(
    "r,recursive q,brief u,unified? U= N,new-file s,report-identical-files x,exclude= color? a"
)
def diff(job: Job) -> None:
    if len(job.operands) != 2:
        raise Failure("two operands are needed", 2)
    left, right = job.operands
    folders = [bool((entry := job.files.find(name)) and entry.is_folder) for name in job.operands]
    if folders == [True, False]:
        left = posixpath.join(left, last_name(right))
    elif folders == [False, True]:
        right = posixpath.join(right, last_name(left))
    _compare(job, left, right, top=True)


def _compare(job: Job, left: str, right: str, top: bool = False) -> None:
    entries = [job.files.find(name) for name in (left, right)]
    kinds = {entry.is_folder for entry in entries if entry}
    if True not in kinds:
        contents = []
        for name, entry in zip((left, right), entries, strict=True):
            with job.trying(name, 2):
                if name == "-":
                    contents.append(job.call.stdin.encode())
                else:
                    absent = job.has("N") and not entry and any(entries)
                    contents.append(b"" if absent else job.files.read(name))
        if len(contents) == 2:
            _files(job, left, right, contents[0], contents[1], top)
    elif False in kinds:
        _differ(job, f"File {left} and file {right} are not both directories")
    elif not top and not job.has("r"):
        job.say(f"Common subdirectories: {left} and {right}")
    else:
        here, there = (job.files.children(entry) if entry else {} for entry in entries)
        for name in sorted({*here, *there}):
            if any(fnmatchcase(name, pattern) for pattern in job.values("x")):
                continue
            if job.has("N") or (name in here and name in there):
                _compare(job, posixpath.join(left, name), posixpath.join(right, name))
            else:
                _differ(job, f"Only in {left if name in here else right}: {name}")


def _differ(job: Job, text: str) -> None:
    job.say(text)
    job.status = job.status or 1


def _files(job: Job, left: str, right: str, old: bytes, new: bytes, top: bool) -> None:
    if old == new:
        if job.has("s"):
            job.say(f"Files {left} and {right} are identical")
        return
    if job.has("q") or old.count(b"\n") * new.count(b"\n") > MAX_PAIRS:
        _differ(job, f"Files {left} and {right} differ")
        return
    if b"\0" in old + new and not job.has("a"):
        _differ(job, f"Binary files {left} and {right} differ")
        return
    job.status = job.status or 1
    if not top:
        job.say(f"diff {left} {right}")
    a, b = ([line.decode(errors="replace") for line in d.splitlines(True)] for d in (old, new))
    if job.has("u", "U"):
        context = number(job.flags.get("U") or job.flags.get("u") or "3")
        lines = list(unified_diff(a, b, left, right, n=abs(context)))
    else:
        lines = []
        for tag, i, j, k, m in SequenceMatcher(None, a, b).get_opcodes():
            if letter := {"replace": "c", "delete": "d", "insert": "a"}.get(tag):
                lines += [f"{_span(i, j)}{letter}{_span(k, m)}\n", *(f"< {x}" for x in a[i:j])]
                lines += ["---\n"] * (letter == "c") + [f"> {x}" for x in b[k:m]]
    for line in lines:
        job.say(line, "" if line.endswith("\n") else "\n\\ No newline at end of file\n")


def _span(start: int, end: int) -> str:
    return f"{start + 1},{end}" if end - start > 1 else str(end)
