"""rsync, between local folders."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from .files import Entry, FileError, last_name
from .job import Job, program, unsupported


@program(
    "a,archive r,recursive l,links t,times p,perms n,dry-run v,verbose i,itemize-changes "
    "c,checksum u,update b,backup suffix= z,compress h,human-readable q,quiet P,progress stats "
    "delete,del,delete-after,delete-before,delete-during delete-excluded exclude= include= "
    "ignore-existing remove-source-files mkpath"
)
def rsync(job: Job) -> None:
    *sources, target = job.need(2)
    files = job.files
    if any(re.match("[^/]*:", name) for name in job.operands):
        raise unsupported("a remote host")
    if job.has("delete", "delete-excluded") and not job.has("a", "r"):
        raise unsupported("--delete without -r")
    if job.has("v"):
        job.say("sending incremental file list")
    # All is listed before anything is written, so a target inside a source is safe.
    plan: dict[str, Entry] = {}
    for name in sources:
        with job.trying(f'link_stat "{name}" failed', 23):
            contents = name.endswith("/") or last_name(name) in (".", "..")
            _list(job, "" if contents else last_name(name), files.get(name, follow=False), plan)
    if not plan:
        return
    with job.trying(f'cannot write to "{target}"', 11):
        root = files.resolve(target, lenient=job.has("mkpath"))
        old, (first, *others) = files.at(root), plan.values()
        if not (others or first.is_folder or target.endswith("/") or (old and old.is_folder)):
            _send(job, next(iter(plan)), first, root)
            return
        if old and not old.is_folder:
            raise FileError("Not a directory")
        if not old and not job.has("n"):
            files.check_writable(root)
            files.fs.mkdir(root, True)
        for name, entry in plan.items():
            path = posixpath.join(root, name) if name else root
            with job.trying(f'cannot write "{name}"', 23):
                _send(job, name, entry, path)
                # As in rsync, a source that could not be read turns deletion off.
                if entry.is_folder and job.has("delete", "delete-excluded") and not job.status:
                    _prune(job, name, files.at(path), plan)
    if job.has("v"):
        size = sum(entry.size for entry in plan.values() if not entry.is_folder)
        job.say(f"\ntotal size is {size}{' (DRY RUN)' * job.has('n')}")


def _excluded(job: Job, name: str, entry: Entry) -> bool:
    for key, pattern in job.given:
        if key in ("include", "exclude") and (entry.is_folder or not pattern.endswith("/")):
            wanted, parts = pattern.strip("/").split("/"), name.split("/")
            parts = parts if pattern.startswith("/") else parts[-len(wanted) :]
            if "**" in pattern:
                start = "" if pattern.startswith("/") else "*/"
                found = fnmatchcase(start[1:] + name, start + pattern.strip("/"))
            else:
                found = len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))
            if found:
                return key == "exclude"
    return False


def _list(job: Job, name: str, entry: Entry, plan: dict[str, Entry]) -> None:
    if name and _excluded(job, name, entry):
        return
    if entry.is_folder and not job.has("a", "r"):
        job.say(f"skipping directory {name or '.'}")
    elif entry.kind == "symlink" and not job.has("a", "l"):
        job.say(f'skipping non-regular file "{name}"')
    else:
        plan.setdefault(name, entry)
        for part, child in job.files.children(entry).items():
            _list(job, posixpath.join(name, part), child, plan)


def _discard(job: Job, old: Entry) -> None:
    if job.has("b") and not old.is_folder:
        job.files.rename(old, old.path + (job.flags.get("suffix") or "~"))
    else:
        job.files.remove(old.path)


def _prune(job: Job, name: str, folder: Entry | None, plan: dict[str, Entry]) -> bool:
    """Delete what the source lacks. True if nothing is left."""
    emptied = True
    for part, child in (job.files.children(folder) if folder else {}).items():
        inner = posixpath.join(name, part)
        kept = _excluded(job, inner, child) and not job.has("delete-excluded")
        kept = kept or (job.has("b") and part.endswith(job.flags.get("suffix") or "~"))
        if inner in plan or kept or not _prune(job, inner, child, plan):
            emptied = False
            continue
        if job.has("v", "i"):
            job.say(
                f"{'*deleting  ' if job.has('i') else 'deleting'} {inner}{'/' * child.is_folder}"
            )
        if not job.has("n"):
            _discard(job, child)
        emptied = emptied and not job.has("b")
    return emptied


def _send(job: Job, name: str, entry: Entry, path: str) -> None:
    files = job.files
    old, target = files.at(path), files.target(entry.path)
    if old and entry.is_folder and old.is_folder:
        return
    if old and (job.has("ignore-existing") or (job.has("u") and old.modified > entry.modified)):
        return
    same = bool(old and (old.kind, old.size) == (entry.kind, entry.size))
    if old and same:
        if target:
            same = target == files.target(path)
        else:  # by content too: the clock stands still within a command, so times can mislead
            timely = job.has("c") or old.modified == entry.modified
            same = timely and files.read(path) == files.read(entry.path)
    if not same and job.has("v", "i"):
        code = f"{'cd' if entry.is_folder else '>f'}{'.st......' if old else '+' * 9} "
        job.say(f"{code * job.has('i')}{name or '.'}{'/' * entry.is_folder}")
    if job.has("n"):
        return
    if not same:
        files.check_writable(path)
        data = files.read(entry.path) if entry.kind == "file" else b""
        if old and (job.has("b") or old.kind != "file" or entry.kind != "file"):
            _discard(job, old)
        if target:
            files.fs.symlink(target, path)
        elif entry.is_folder:
            files.fs.mkdir(path, True)
        else:
            files.write(path, data)
        if not target and (not old or job.has("a", "p")):
            files.fs.chmod(path, entry.mode)
        if job.has("a", "t"):
            files.set_time(path, entry.modified)
    if job.has("remove-source-files") and not entry.is_folder and path != entry.path:
        files.remove(entry.path)
