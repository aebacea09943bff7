"""Write an evaluation's folder so that a kill at any byte leaves it fit to resume."""

from __future__ import annotations

import json
import mmap
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from ..support.errors import InputError, VivekaError

LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lets go of the lock when its process dies, however it dies."""
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another viveka command is writing there") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    try:
        yield
    except OSError as error:
        raise VivekaError(f"{error.filename or folder}: {error.strerror or error}") from None
    finally:
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """`path` changes all at once when the block ends, or not at all if it raises."""
    draft = path.with_name(f".{path.name}.draft")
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
    return _encode(json.dumps(record, separators=(",", ":")))


def append_line(path: Path, record: Mapping[str, Any]) -> None:
    with path.open("ab") as file:
        file.write(json_line(record))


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
