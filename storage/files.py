"""Locks, and writes that a kill at any byte leaves whole or undone."""

from __future__ import annotations

import fcntl
import json
import mmap
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from ..support.errors import InputError, VivekaError

LOCK = ".lock"


@contextmanager
def locked(folder: Path, leftovers: Callable[[], Iterable[str]] = tuple) -> Iterator[None]:
    """The system lets go of the lock when its process dies, however it dies.

    If the block fails, the files that `leftovers` names are removed if they are new, and so is a
    new folder that this empties. Any other new file may be another program's.
    """
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    had_lock = os.path.lexists(folder / LOCK)
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another viveka command is writing there") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    found = {path.name for path in folder.iterdir() if had_lock or path.name != LOCK}
    try:
        yield
    except BaseException as error:
        with suppress(OSError):  # the first failure is the one to report
            for name in {*leftovers(), LOCK} - found:
                (folder / name).unlink(missing_ok=True)
            for path in made:
                path.rmdir()
        if isinstance(error, OSError):
            raise VivekaError(f"{error.filename or folder}: {error.strerror or error}") from None
        raise
    finally:
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """`path` changes all at once when the block ends, or not at all if it raises."""
    draft = _draft(path)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        file.write(_encode(json.dumps(data, ensure_ascii=False, indent=2)))


def json_line(record: Mapping[str, Any]) -> bytes:
    """ASCII, so that no character of a model's output can look like the end of a line."""
    return _encode(json.dumps(record, separators=(",", ":")))


def append_lines(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with path.open("ab") as file:
        file.write(b"".join(map(json_line, records)))


def mend_last_line(path: Path) -> None:
    """Drops a half-written last line, or ends one that lacks only its newline."""
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            start = contents.rfind(b"\n") + 1
            tail = contents[start:]
        if not tail:
            return
        try:
            json.loads(tail)
        except (ValueError, RecursionError):
            file.truncate(start)
        else:
            file.seek(0, os.SEEK_END)
            file.write(b"\n")


def _encode(text: str) -> bytes:
    return f"{text}\n".encode(errors="replace")


def is_locked(folder: Path) -> bool:
    """Only reads, since the run may be another user's."""
    try:
        with (folder / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VivekaError(
            f"cannot write {path}: {error.strerror or error}. Make room on its disk, or move the "
            "run's folder to another and set train.output_dir"
        ) from None


@contextmanager
def publishing(folder: Path, durable: bool = True) -> Iterator[Path]:
    """Yields a draft to fill, which then takes the folder's place all at once."""
    draft = _draft(folder)
    try:
        with writing(folder):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            yield draft
            for path in draft.iterdir() if durable else ():
                flush_to_disk(path)
            remove(folder)
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove(folder: Path) -> None:
    """Renames it first, so that half of it is never taken for the whole."""
    if folder.exists():
        doomed = _draft(folder.with_name(f"{folder.name}.old"))
        shutil.rmtree(doomed, ignore_errors=True)
        shutil.rmtree(folder.rename(doomed))


def remove_drafts(folder: Path) -> None:
    for draft in folder.glob(".*.draft/"):
        shutil.rmtree(draft, ignore_errors=True)


def _draft(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.draft")


def flush_to_disk(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


@contextmanager
def creating(out: Path) -> Iterator[Path]:
    """Yields a path at which to make a file or a folder, which then moves to `out`."""
    _refuse_if_taken(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(".draft", ".export-", out.parent)
    except OSError as error:
        raise InputError(f"--out: cannot write in {out.parent}: {error.strerror}") from None
    try:
        with scratch:
            draft = Path(scratch.name, out.name)
            yield draft
            for path in filter(Path.is_file, Path(scratch.name).rglob("*")):
                flush_to_disk(path)
            _refuse_if_taken(out)  # by another command, in the meantime
            draft.rename(out)
    except OSError as error:
        raise VivekaError(f"cannot write {out}: {error.strerror or error}") from None


def _refuse_if_taken(out: Path) -> None:
    if os.path.lexists(out):
        raise InputError(f"--out: {out} already exists and will not be overwritten")
