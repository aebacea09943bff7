"""The programs that bashkit lacks, or has otherwise than a real machine does."""

from ..git import git
from ..invocation import Exit, Invocation, Program
from .archives import tar, zcat
from .chance import mktemp, shuf, uuidgen
from .chmod import chmod
from .clock import date, sleep, touch
from .copying import cp, ln, mv
from .diff import diff
from .find import find
from .listing import du, ls, realpath, stat
from .make import make
from .removing import rm, shred
from .rsync import rsync
from .sqlite import sqlite


def _absent(call: Invocation) -> Exit:
    return Exit("", f"bash: {call.name}: not supported here\n", 127)


def _which(call: Invocation) -> Exit:
    names = [name for name in call.arguments if not name.startswith("-")]
    found = [
        name
        for name in names
        if name not in _ABSENT
        and (name in PROGRAMS or (name.isalnum() and call.fs.exists(f"/usr/bin/{name}")))
    ]
    return Exit("".join(f"/usr/bin/{name}\n" for name in found), "", int(found != names))


# bashkit's own would give advice on configuring it, or the real time, or real randomness.
_ABSENT = ("curl", "wget", "ssh", "openssl", "uptime", "link")

PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_ABSENT, _absent),
    "chmod": chmod,
    "cp": cp,
    "date": date,
    "diff": diff,
    "du": du,
    "find": find,
    "git": git,
    "ln": ln,
    "ls": ls,
    "make": make,
    "mktemp": mktemp,
    "mv": mv,
    "readlink": realpath,
    "realpath": realpath,
    "rm": rm,
    "rsync": rsync,
    "shred": shred,
    "shuf": shuf,
    "sleep": sleep,
    "sqlite3": sqlite,
    "stat": stat,
    "tar": tar,
    "touch": touch,
    "uuidgen": uuidgen,
    "which": _which,
    "zcat": zcat,
}
