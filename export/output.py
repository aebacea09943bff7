"""An export appears whole or not at all, and never in place of something else."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..storage.runs import flush_to_disk
from ..support.errors import InputError, VivekaError

FORMAT = 1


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
