"""ls, stat, du, readlink and realpath."""

from __future__ import annotations

import math
import posixpath
import re
from stat import S_IFDIR, S_IFLNK, S_IFREG, filemode

from ..dates import written
from .files import Entry
from .job import Job, number, program, unsupported


def permissions(entry: Entry) -> str:
    kind = {"directory": S_IFDIR, "symlink": S_IFLNK}.get(entry.kind, S_IFREG)
    return filemode(kind | entry.mode & 0o7777)


def _on_disk(entry: Entry) -> int:
    return 0 if entry.kind == "symlink" else entry.size + -entry.size % 4096


def _human(size: int) -> str:
    if size < 1024:
        return str(size)
    amount, unit = (size / 1024, "K") if size < 1 << 20 else (size / (1 << 20), "M")
    return f"{math.ceil(amount * 10) / 10}{unit}" if amount < 10 else f"{math.ceil(amount)}{unit}"


@program(
    "a,all A,almost-all l 1 h,human-readable d,directory R,recursive t S r,reverse F,classify p "
    "L,dereference color? full-time time-style= group-directories-first"
)
def ls(job: Job) -> None:
    if job.has("full-time"):
        job.flags |= {"l": "", "time-style": "full-iso"}
    named = []
    for name in job.operands or ["."]:
        with job.trying(f"cannot access '{name}'", 2):
            entry, real = job.files.get(name, job.has("L")), job.files.find(name)
            through = real and real.is_folder and not job.has("l", "d", "F")
            named.append((name, real if real and through else entry))
    folders = [item for item in named if item[1].is_folder and not job.has("d")]
    _rows(job, [item for item in named if item not in folders])
    for name, folder in _ordered(job, folders):
        _folder(job, name, folder)


def _ordered(job: Job, items: list[tuple[str, Entry]]) -> list[tuple[str, Entry]]:
    by = job.last("t", "S") or ""
    return sorted(
        items,
        key=lambda item: (-{"t": item[1].modified, "S": item[1].size}.get(by, 0), item[0]),
        reverse=job.has("r"),
    )


def _folder(job: Job, name: str, folder: Entry) -> None:
    if len(job.operands) > 1 or job.has("R"):
        job.say(f"\n{name}:" if job.out else f"{name}:")
    children = job.files.children(folder).items()
    items = [item for item in children if job.has("a", "A") or not item[0].startswith(".")]
    dots = [(".", folder), ("..", job.files.get(folder.path + "/.."))] if job.has("a") else []
    if job.has("l"):
        total = sum(_on_disk(entry) for _, entry in dots + items)
        job.say(f"total {_human(total) if job.has('h') else total // 1024}")
    _rows(job, dots + items)
    for part, entry in _ordered(job, items) if job.has("R") else ():
        if entry.is_folder:
            _folder(job, posixpath.join(name, part), entry)


def _rows(job: Job, items: list[tuple[str, Entry]]) -> None:
    sizes = {name: _human(e.size) if job.has("h") else str(e.size) for name, e in items}
    width = max(map(len, sizes.values()), default=0)
    styles = {"long-iso": "%F %R", "full-iso": "%F %T.%N %z", "iso": "%F"}
    style = job.flags.get("time-style", "")
    for name, entry in _ordered(job, items):
        mark = "/" if entry.is_folder and job.has("F", "p") else ""
        if entry.kind == "symlink":
            mark = f" -> {job.files.target(entry.path)}" if job.has("l") else "@" * job.has("F")
        elif job.has("F") and entry.mode & 0o111:
            mark = mark or "*"
        if job.has("l"):
            recent = 0 <= job.call.now - entry.modified < 182 * 86400
            layout = styles.get(style, "%b %e %R" if recent else "%b %e  %Y")
            when = written(entry.modified, style[1:] if style.startswith("+") else layout)
            about = f"{permissions(entry)} {1 + entry.is_folder} dev dev"
            job.say(f"{about} {sizes[name]:>{width}} {when} ", "")
        job.say(name + mark)


def described(layout: str, fields: dict[str, object]) -> str:
    """Fill in a format of stat or find."""

    def fill(code: re.Match[str]) -> str:
        if code[2] not in fields and code[2] != "%":
            raise unsupported(f"the format '{code[0]}'")
        text, width = str(fields.get(code[2], "%")), int(code[1] or 0)
        return text.ljust(-width) if width < 0 else text.rjust(width)

    return re.sub(r"%(-?\d{1,3})?(T.|.)", fill, layout)


def unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\0")


@program("c,format= printf= L,dereference")
def stat(job: Job) -> None:
    usual = "  File: %N\n  Size: %s\t%F\nAccess: (0%a/%A)  Uid: (%u/%U)  Gid: (%g/%G)\nModify: %y"
    layout = unescaped(job.flags.get("printf", "")) or job.flags.get("c", usual) + "\n"
    for name in job.need():
        with job.trying(f"cannot statx '{name}'"):
            entry = job.files.get(name, job.has("L"))
            target = job.files.target(entry.path)
            kinds = {"file": f"regular {'' if entry.size else 'empty '}file"}
            fields: dict[str, object] = {
                "n": name,
                "N": f"'{name}' -> '{target}'" if target else f"'{name}'",
                "s": entry.size,
                "F": "symbolic link" if target else kinds.get(entry.kind, entry.kind),
                "a": f"{entry.mode:o}",
                "A": permissions(entry),
                "h": 1 + entry.is_folder,
                **dict.fromkeys("UG", "dev"),
                **dict.fromkeys("ug", 1000),
                **dict.fromkeys("XYZ", entry.modified),
                **dict.fromkeys("xyz", written(entry.modified, "%F %T.%N %z")),
            }
            job.say(described(layout, fields), "")


@program("s,summarize h,human-readable a,all c,total b,bytes k m apparent-size d,max-depth=")
def du(job: Job) -> None:
    deepest = 0 if job.has("s") else number(job.flags.get("d", "999"))
    unit = 1 if job.has("b") else 1 << 20 if job.has("m") else 1024

    def show(size: int, name: str) -> None:
        job.say(f"{_human(size) if job.has('h') else -(-size // unit)}\t{name}")

    def measure(name: str, entry: Entry, depth: int) -> int:
        size = entry.size if job.has("b", "apparent-size") else _on_disk(entry)
        for part, child in job.files.children(entry).items():
            size += measure(posixpath.join(name, part), child, depth + 1)
        if depth <= deepest and (entry.is_folder or job.has("a") or not depth):
            show(size, name)
        return size

    total = 0
    for name in job.operands or ["."]:
        with job.trying(f"cannot access '{name}'"):
            total += measure(name, job.files.get(name, follow=False), 0)
    if job.has("c"):
        show(total, "total")


@program("f,canonicalize e,canonicalize-existing m,canonicalize-missing n relative-to= P")
def realpath(job: Job) -> None:
    """Also readlink."""
    files = job.files
    for name in job.need():
        with job.trying(name):
            if job.call.name == "readlink" and not job.has("f", "e", "m"):
                path = files.target(files.resolve(name, follow=False))
            else:
                path = (
                    files.get(name).path
                    if job.has("e")
                    else files.resolve(name, True, job.has("m"))
                )
                if job.has("relative-to"):
                    path = posixpath.relpath(path, files.resolve(job.flags["relative-to"]))
            if path is None:
                job.status = 1
            else:
                job.say(path, "" if job.has("n") else "\n")
