"""cp, mv and ln."""

from __future__ import annotations

import posixpath
from itertools import count

from ..invocation import Failure
from .files import Entry, FileError, last_name, within
from .job import Job, program, unsupported

_SHARED = (
    "f,force i,interactive v,verbose b,backup? S,suffix= t,target-directory= T,no-target-directory "
)


def _pairs(job: Job, follow: bool = True) -> list[tuple[str, str]]:
    """Each source, with the name that it is to get."""
    if job.flags.get("b", "") not in ("", "simple", "existing", "numbered", "t"):
        raise unsupported(f"--backup={job.flags['b']}")
    *sources, target = [*job.need(), job.flags["t"]] if job.has("t") else job.need(2)
    folder = job.files.find(target, follow)
    if folder and folder.is_folder and not job.has("T"):
        return [(source, posixpath.join(target, last_name(source))) for source in sources]
    if len(sources) > 1 or job.has("t"):
        raise Failure(f"target '{target}' is not a directory")
    return [(sources[0], target)]


def _make_way(job: Job, source: Entry, name: str, old: Entry, manner: str | None) -> bool:
    """Whether `old` may be replaced. It is backed up first, if that was asked for."""
    if manner == "n":
        return False
    if source.path == old.path:
        raise FileError("they are the same file")
    if job.has("u") and not source.is_folder and source.modified <= old.modified:
        return False
    if manner == "i" and not job.ask(f"overwrite '{name}'"):
        return False
    backup = job.has("b", "S")
    if source.is_folder != old.is_folder and not (backup and job.call.name == "mv"):
        raise FileError("Is a directory" if old.is_folder else "Not a directory")
    if backup and (old := job.files.get(name, follow=False)):
        numbered = (f"{old.path}.~{n}~" for n in count(1))
        path = old.path + (job.flags.get("S") or "~")
        if job.flags.get("b") in ("numbered", "t") or job.files.at(f"{old.path}.~1~"):
            path = next(path for path in numbered if not job.files.at(path))
        job.files.rename(old, path)
    return True


@program(_SHARED + "n,no-clobber u,update")
def mv(job: Job) -> None:
    files, made = job.files, set[str]()
    for name, target in _pairs(job):
        with job.trying(f"cannot move '{name}' to '{target}'"):
            source = files.get(name.rstrip("/") or name, follow=False)
            path = files.resolve(target.rstrip("/") or target, follow=False)
            if last_name(name) in (".", ".."):
                raise FileError("Device or resource busy")
            if not source.is_folder and (name.endswith("/") or target.endswith("/")):
                raise FileError("Not a directory")
            if path != source.path and within(path, source.path):
                raise FileError("it is a subdirectory of itself")
            manner = job.last("f", "i", "n")
            if old := files.at(path):
                if path in made and manner != "n" and not job.has("b"):
                    raise FileError("will not overwrite a just-created file")
                if manner != "n" and (real := files.find(name)) and real.path == path:
                    raise FileError("they are the same file")
                if not _make_way(job, source, target, old, manner):
                    continue
            files.rename(source, path)
            made.add(path)
            if job.has("v"):
                job.say(f"renamed '{name}' -> '{target}'")


@program(
    _SHARED + "n,no-clobber u,update r,R,recursive a,archive p,preserve? L,dereference "
    "P,d,no-dereference parents"
)
def cp(job: Job) -> None:
    made: set[str] = set()
    for name, target in _pairs(job):
        with job.trying(f"cannot copy '{name}' to '{target}'"):
            source = job.files.get(name, _follows(job))
            if source.is_folder and not job.has("r", "a"):
                job.warn(f"-r not specified; omitting directory '{name}'")
                continue
            if job.has("parents"):
                folder = job.files.get(job.flags.get("t", job.operands[-1]))
                target = job.files.resolve(f"{folder.path}/{name}", lenient=True)
                job.files.fs.mkdir(posixpath.dirname(target), True)
            path = job.files.resolve(target, follow=source.is_folder)
            if source.is_folder and within(path, source.path):
                raise FileError("cannot copy a directory into itself")
            if path in made and not source.is_folder and not job.has("n", "b"):
                raise FileError("will not overwrite a just-created file")
            _copy(job, name, source, target)
            made.add(path)


def _follows(job: Job) -> bool:
    return job.has("L") or not job.has("r", "a", "P")


def _copy(job: Job, name: str, source: Entry, target: str) -> None:
    files = job.files
    old = files.find(target, follow=False)
    if old and source.kind == "file":
        old = files.find(target)
        if not old and not job.has("n"):
            raise FileError("not writing through a dangling symlink")
        if not old:
            return
    if old and not (source.is_folder and old.is_folder):
        if source.kind == "symlink" and not job.has("n") and files.find(name) == old:
            raise FileError("they are the same file")
        if not _make_way(job, source, target, old, job.last("i", "n")):
            return
    if job.has("v"):
        job.say(f"'{name}' -> '{target}'")
    path = files.resolve(target, follow=source.kind == "file")
    fresh = not files.at(path)
    if source.kind == "file":
        files.write(target, files.read(source.path))
    elif source.is_folder:
        files.check_writable(path)
        children = files.children(source)
        if path.count("/") > 40:
            raise Failure("cannot copy a cyclic symbolic link")
        files.fs.mkdir(path, True)
        for part, child in children.items():
            inner = posixpath.join(name, part)
            with job.trying(f"cannot copy '{inner}'"):
                child = files.get(child.path, _follows(job))
                _copy(job, inner, child, posixpath.join(target, part))
    else:
        if target.endswith("/"):
            raise FileError("Not a directory")
        files.check_writable(path)
        if not fresh:
            files.remove(path)
        files.fs.symlink(files.target(source.path), path)
    if source.kind != "symlink" and path != "/dev/null" and (fresh or job.has("p", "a")):
        files.fs.chmod(path, source.mode)
    if job.has("p", "a"):
        files.set_time(path, source.modified)


@program(_SHARED + "s,symbolic n,no-dereference r,relative")
def ln(job: Job) -> None:
    if not job.has("s"):
        raise unsupported("a hard link")
    if len(job.operands) == 1 and not job.has("t"):
        job.operands.append(".")
    files = job.files
    for text, name in _pairs(job, follow=not job.has("n")):
        with job.trying(f"failed to create symbolic link '{name}'"):
            path = files.resolve(name, follow=False)
            files.check_writable(path)
            if not text or name.endswith("/"):
                raise FileError("No such file or directory")
            if job.has("r"):
                text = posixpath.relpath(files.resolve(text), posixpath.dirname(path))
            if old := files.at(path):
                if not job.has("f", "i", "b") or old.is_folder:
                    raise FileError("File exists")
                real = files.find(text) if old.kind == "file" else None
                link = Entry(real.path if real else "", "symlink", 0, 0, 0)
                if not _make_way(job, link, name, old, job.last("f", "i")):
                    continue
                if files.at(path):
                    files.remove(path)
            files.fs.symlink(text, path)
