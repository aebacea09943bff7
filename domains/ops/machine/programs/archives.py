"""tar, and the part of gzip that bashkit lacks."""

from __future__ import annotations

import gzip
import io
import posixpath
import tarfile
import zlib
from fnmatch import fnmatchcase

from ..dates import written
from ..invocation import Failure
from .files import MAX_FILE, Entry, FileError
from .job import Job, number, program, unsupported
from .listing import permissions

MAX_UNPACKED = 25_000_000  # bytes
_TYPES = {"file": tarfile.REGTYPE, "directory": tarfile.DIRTYPE, "symlink": tarfile.SYMTYPE}


def _unzipped(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        raise FileError("not in gzip format" if data else "unexpected end of file")
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FileError("unexpected end of file, or invalid compressed data") from error
    if len(data) > MAX_UNPACKED:
        raise FileError("File too large")
    return data


@program("t,test v,verbose f,force")
def zcat(job: Job) -> None:
    if not job.operands:
        raise unsupported("reading a pipe (use gunzip -c)")
    for name in job.operands:
        with job.trying(name):
            data = _unzipped(job.files.read(name))
            if not job.has("t"):
                job.say(data.decode(errors="replace"), "")
            elif job.has("v"):
                job.say(f"{name}:\t OK")


@program()
def tar(job: Job) -> None:
    words = job.call.arguments
    if words and not words[0].startswith("-"):  # the old style: `tar czf NAME`
        letters, rest = words[0], words[1:]
        job.call.arguments = []
        for letter in letters:
            job.call.arguments += [
                f"-{letter}",
                *([rest.pop(0)] if letter in "fC" and rest else []),
            ]
        job.call.arguments += rest
    job.parse(
        "c,create x,extract t,list d,diff,compare z,gzip v,verbose f,file= C,directory= exclude= "
        "p,preserve-permissions k,keep-old-files skip-old-files O,to-stdout strip-components= "
        "remove-files wildcards"
    )
    if sum(map(job.has, "cxtd")) != 1 or len(job.values("C")) > 1:
        raise Failure("give one of -c, -x, -t and -d, and -C at most once", 2)
    name = job.flags.get("f", "-")
    with job.trying(f"{name}: Cannot open", 2):
        path = name if name == "-" else job.files.resolve(name)
        if not (folder := job.files.find(job.flags.get("C", ".") + "/")):
            raise Failure(f"{job.flags.get('C', '.')}: Cannot open: No such directory", 2)
        job.files.cwd = folder.path
        if job.has("c"):
            _create(job, path)
            return
        if path == "-" and "\ufffd" in job.call.stdin:
            raise unsupported("a binary archive in a pipe (use -f FILE)")
        data = job.call.stdin.encode() if path == "-" else job.files.read(path)
        _unpack(job, _unzipped(data) if job.has("z") or data.startswith(b"\x1f\x8b") else data)


def _matches(name: str, patterns: list[str], anywhere: bool) -> bool:
    starts = ("", "*/") if anywhere else ("",)
    forms = [
        start + p.rstrip("/") + end for p in patterns for start in starts for end in ("", "/*")
    ]
    return any(fnmatchcase(name, form) for form in forms)


def _create(job: Job, path: str) -> None:
    if not job.operands:
        raise Failure("Cowardly refusing to create an empty archive", 2)
    files, buffer, packed = job.files, io.BytesIO(), list[Entry]()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for operand in job.operands:
            with job.trying(f"{operand}: Cannot stat", 2):
                for name, entry in files.walk(operand, files.get(operand, follow=False)):
                    if entry.path == path or _matches(name, job.values("exclude"), True):
                        continue
                    data = files.read(entry.path) if entry.kind == "file" else b""
                    member = tarfile.TarInfo(name.rpartition("../")[2].strip("/") or ".")
                    member.type, member.size = _TYPES.get(entry.kind, tarfile.REGTYPE), len(data)
                    member.mode, member.mtime = entry.mode, entry.modified
                    member.linkname = files.target(entry.path) or ""
                    member.uname = member.gname = "dev"
                    archive.addfile(member, io.BytesIO(data))
                    packed.append(entry)
                    if buffer.tell() > MAX_UNPACKED:
                        raise Failure("the archive is too large", 2)
                    if job.has("v") and path != "-":
                        job.say(name.rstrip("/") + "/" * entry.is_folder)
    data = buffer.getvalue()
    if job.has("z"):
        data = gzip.compress(data, 6, mtime=0)
    if path != "-":
        files.write(path, data)
    elif (text := data.decode(errors="replace")).encode() == data:
        job.say(text, "")
    else:
        raise unsupported("a binary archive in a pipe (use -f FILE)")
    for entry in reversed(packed) if job.has("remove-files") else ():
        with job.trying(f"{entry.path}: Cannot remove", 2):
            files.remove(entry.path)


def _members(data: bytes) -> list[tuple[tarfile.TarInfo, bytes]]:
    members = []
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
            for member in archive:
                if not 0 <= member.size <= MAX_FILE or not 0 <= member.mtime < 1e11:
                    raise tarfile.TarError
                stream = archive.extractfile(member) if member.type == tarfile.REGTYPE else None
                members.append((member, stream.read() if stream else b""))
    except (tarfile.TarError, ValueError, OverflowError):
        raise Failure("This does not look like a whole tar archive", 2) from None
    return members


def _unpack(job: Job, data: bytes) -> None:
    members = _members(data) if data else []
    strip = number(job.flags.get("strip-components", "0"))
    for wanted in job.operands:
        if not any(_matches(member.name, [wanted], False) for member, _ in members):
            job.warn(f"{wanted}: Not found in archive", 2)
    for member, content in members:
        if not _matches(member.name, job.operands or ["*"], False):
            continue
        if _matches(member.name, job.values("exclude"), True):
            continue
        kind = "directory" if member.isdir() else "symlink" if member.issym() else "file"
        entry = Entry("", kind, member.size, member.mode & 0o7777, int(member.mtime))
        if job.has("t") and job.has("v"):
            when = written(entry.modified, "%F %R")
            job.say(f"{permissions(entry)} dev/dev {entry.size:>11} {when} ", "")
        if job.has("t", "v"):
            link = f" -> {member.linkname}" if member.issym() and job.has("v") else ""
            job.say(member.name + "/" * entry.is_folder + link)
        name = "/".join(member.name.lstrip("/").split("/")[strip:])
        with job.trying(f"{name}: Cannot open", 2):
            if job.has("O"):
                job.say(content.decode(errors="replace"), "")
            elif job.has("d"):
                job.files.get(name, follow=False)
                if kind == "file" and job.files.read(name) != content:
                    job.say(f"{name}: Contents differ")
                    job.status = job.status or 1
            elif job.has("x") and name:
                _extract(job, name, entry, content, member.linkname)


def _extract(job: Job, name: str, entry: Entry, content: bytes, target: str) -> None:
    files = job.files
    path = files.resolve(name, follow=False, lenient=True)
    if ".." in name.split("/"):
        raise FileError("Member name contains '..'")
    if (old := files.at(path)) and not (old.is_folder and entry.is_folder):
        if job.has("skip-old-files"):
            return
        if job.has("k"):
            raise FileError("File exists")
        files.remove(path)
    files.check_writable(path)
    files.fs.mkdir(path if entry.is_folder else posixpath.dirname(path), True)
    if entry.kind == "symlink":
        files.fs.symlink(target, path)
    else:
        files.fs.chmod(path if entry.is_folder else files.write(path, content), entry.mode)
    files.set_time(path, entry.modified)
