"""rm and shred."""

from __future__ import annotations

import posixpath

from .files import MAX_FILE, Entry, FileError, last_name
from .job import Job, number, program


@program("r,R,recursive f,force i,interactive I d,dir v,verbose preserve-root one-file-system")
def rm(job: Job) -> None:
    manner = job.last("f", "i", "I")
    names = job.need(0 if manner == "f" else 1)
    many = job.has("r") or len(names) > 3
    if manner == "I" and many and not job.ask(f"remove {len(names)} arguments"):
        return
    for name in names:
        if manner == "f" and not job.files.find(name, follow=False):
            continue
        with job.trying(f"cannot remove '{name}'"):
            entry = job.files.get(name, follow=False)
            if job.has("r") and last_name(name) in (".", ".."):
                job.warn(f"refusing to remove '.' or '..' directory: skipping '{name}'")
            elif job.has("r") and entry.path == "/":
                job.warn("it is dangerous to operate recursively on '/'")
            else:
                _remove(job, name, entry, manner)


def _remove(job: Job, name: str, entry: Entry, manner: str | None) -> None:
    if entry.is_folder and not job.has("r", "d"):
        raise FileError("Is a directory")
    job.files.check_writable(entry.path)
    if job.has("r") and (children := job.files.children(entry)):
        if manner == "i" and not job.ask(f"descend into directory '{name}'"):
            return
        for part, child in children.items():
            inner = posixpath.join(name, part)
            with job.trying(f"cannot remove '{inner}'"):
                _remove(job, inner, child, manner)
        if job.files.children(entry):
            return
    if name.endswith("/") and job.files.get(name.rstrip("/"), follow=False).kind == "symlink":
        if manner == "f":  # `rm -rf link/` has emptied the folder, and both stay
            return
        raise FileError("Not a directory")
    if manner != "i" or job.ask(f"remove {entry.kind} '{name}'"):
        job.files.remove(entry.path)
        if job.has("v"):
            job.say(f"removed {'directory ' * entry.is_folder}'{name}'")


@program("u,remove? z,zero f,force v,verbose x,exact n,iterations=")
def shred(job: Job) -> None:
    passes = number(job.flags.get("n", "3"))
    for name in job.need():
        with job.trying(f"{name}: failed to open for writing"):
            size = len(job.files.read(name))
            size = size if job.has("x") else min(MAX_FILE, size + -size % 4096)
            if job.has("u"):
                job.files.write(name, b"")
                job.files.remove(job.files.resolve(name, follow=False))
            elif job.has("z"):
                job.files.write(name, bytes(size))
            elif passes:
                job.files.write(name, job.call.random().randbytes(size))
