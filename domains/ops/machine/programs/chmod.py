"""chmod."""

from __future__ import annotations

import re

from ..invocation import Failure
from .files import Entry
from .job import Job, program


@program()
def chmod(job: Job) -> None:
    # "-x" is a mode, not an option.
    job.call.arguments = [re.sub(r"^-(?=[rwx]+$)", "a-", word) for word in job.call.arguments]
    job.parse("R,recursive f v")
    mode, *names = job.need(2)
    if not re.fullmatch(r"[0-7]{1,4}|([ugoa]*[-+=][rwxX]*(,|$))+", mode):
        raise Failure(f"invalid mode: '{mode}'")
    for name in names:
        with job.trying(f"cannot access '{name}'"):
            top = job.files.get(name)
            for _, entry in job.files.walk(name, top) if job.has("R") else [(name, top)]:
                if entry.kind != "symlink":
                    job.files.check_writable(entry.path)
                    job.files.fs.chmod(entry.path, _changed(entry, mode))
                    job.files.set_time(entry.path, entry.modified)  # so this mode is the one kept


def _changed(entry: Entry, mode: str) -> int:
    if mode.isdigit():
        return int(mode, 8)
    bits = entry.mode
    for who, how, what in re.findall(r"([ugoa]*)([-+=])([rwxX]*)", mode):
        whose = sum(0o700 >> 3 * i for i, one in enumerate("ugo") if one in who or "a" in who)
        runs = "x" in what or ("X" in what and (entry.is_folder or bool(bits & 0o111)))
        named = (0o444 * ("r" in what) | 0o222 * ("w" in what) | 0o111 * runs) & (whose or 0o755)
        kept = bits & ~(whose or 0o777) if how == "=" else bits
        bits = bits & ~named if how == "-" else kept | named
    return bits
