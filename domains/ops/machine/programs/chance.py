"""mktemp, shuf and uuidgen, from a seed."""

from __future__ import annotations

import posixpath
import re
from string import ascii_letters
from uuid import UUID

from ..invocation import Failure
from .job import Job, number, program


@program("d,directory u,dry-run q,quiet t p= tmpdir? suffix=")
def mktemp(job: Job) -> None:
    template = job.operands[0] if job.operands else "tmp.XXXXXXXXXX"
    if not (marks := re.search("X{3,}(?=[^X/]*$)", template[-255:])) or len(template) > 255:
        raise Failure(f"too few X's in template '{template}'")
    folder = job.flags.get("p") or job.flags.get("tmpdir") or job.call.env.get("TMPDIR", "/tmp")
    for _ in range(100):
        letters = "".join(job.call.random().choices(ascii_letters, k=len(marks[0])))
        name = template[: marks.start()] + letters + template[marks.end() :]
        name += job.flags.get("suffix", "")
        if not job.operands or job.has("t", "p", "tmpdir"):
            name = posixpath.join(folder, name)
        if job.files.at(path := job.files.resolve(name, follow=False)):
            continue
        if not job.has("u"):
            if job.has("d"):
                job.files.fs.mkdir(path)
            job.files.fs.chmod(
                *((path, 0o700) if job.has("d") else (job.files.write(path, b""), 0o600))
            )
        job.say(name)
        return
    raise Failure("File exists")


@program("n,head-count= e,echo i,input-range=")
def shuf(job: Job) -> None:
    if job.has("i"):
        low, _, high = job.flags["i"].partition("-")
        lines = [str(n) for n in range(number(low), number(high) + 1)[:100_000]]
    elif job.has("e"):
        lines = job.operands
    elif job.operands and job.operands != ["-"]:
        lines = job.files.read(job.operands[0]).decode(errors="replace").splitlines()
    else:
        lines = job.call.stdin.splitlines()
    job.call.random().shuffle(lines)
    for line in lines[: number(job.flags.get("n", str(len(lines))))]:
        job.say(line)


@program("r,random")
def uuidgen(job: Job) -> None:
    job.say(str(UUID(bytes=job.call.random().randbytes(16), version=4)))
