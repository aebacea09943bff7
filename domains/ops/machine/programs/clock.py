"""date, touch and sleep, on a clock that stands still in UTC."""

from __future__ import annotations

import re

from ..dates import parse_time, written
from ..invocation import Failure
from .job import Job, program


def _chosen(job: Job) -> int:
    if job.has("r"):
        return job.files.get(job.flags["r"]).modified
    return parse_time(job.flags.get("d", ""), job.call.now)


@program()
def date(job: Job) -> None:
    job.call.arguments = [re.sub("^-I", "--iso-8601=", word) for word in job.call.arguments]
    job.parse("u,utc d,date= r,reference= R iso-8601?")
    layout = "%a, %d %b %Y %T %z" if job.has("R") else "%a %b %e %T UTC %Y"
    if job.has("iso-8601"):
        layout = {"s": "%FT%T%:z", "m": "%FT%R%:z"}.get(job.flags["iso-8601"][:1], "%F")
    for operand in job.operands:
        if not operand.startswith("+"):
            raise Failure(f"invalid date '{operand}'")
        layout = operand[1:]
    job.say(written(_chosen(job), layout))


@program("a m c,no-create d,date= r,reference= t=")
def touch(job: Job) -> None:
    if job.has("t"):
        job.flags["d"] = re.sub(r"^(\d{8})(\d{4})\.?", r"\1T\2", job.flags["t"])
    when = _chosen(job)
    for name in job.need():
        with job.trying(f"cannot touch '{name}'"):
            entry = job.files.find(name)
            if not entry and not job.has("c"):
                job.files.set_time(job.files.write(name, b""), when)
            elif entry and (job.has("m") or not job.has("a")):
                if entry.kind == "file" and when >= job.call.now:  # for `test -nt`
                    job.files.write(name, job.files.read(name))
                job.files.set_time(entry.path, when)


@program("")
def sleep(job: Job) -> None:
    for span in job.need():
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)[smhd]?", span):
            raise Failure(f"invalid time interval '{span}'")
