"""A SQLite connection that lives in memory, over files of the virtual disk."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from ..dates import written
from .files import MAX_FILE, FileError
from .job import Job

MAX_STEPS = 5_000  # thousands of SQLite's instructions
# Bytes. SQLite can limit its heap only for a whole process, so this binds the host program's own
# connections too, and commands that run at once share it. No limit of one connection does the job.
MAX_HEAP = 512 << 20
_PRAGMAS = re.compile(
    "foreign_key(s|_list|_check)|defer_foreign_keys|table_(x?info|list)|index_(x?info|list)|"
    "(integrity|quick)_check|(user|schema)_version|application_id|database_list|encoding|"
    "(page|freelist)_count|page_size|journal_mode|synchronous|busy_timeout|wal_checkpoint|"
    "query_only|recursive_triggers|legacy_alter_table|optimize|case_sensitive_like"
)
_CLOCKS = {"current_timestamp": "datetime", "current_date": "date", "current_time": "time"}
_CLOCKS |= {name: name for name in ("date", "time", "datetime", "julianday", "strftime")}
_CLOCKS |= {name: name for name in ("unixepoch", "timediff")}
_FILE = r"""['"]([^'"]+)['"]"""
_ATTACH = re.compile(rf"\s*attach\s+(?:database\s+)?{_FILE}\s+as\s+(\w+)[\s;]*", re.IGNORECASE)
_DETACH = re.compile(r"\s*detach\s+(?:database\s+)?(\w+)[\s;]*", re.IGNORECASE)
_VACUUM = re.compile(rf"\s*vacuum\s+(?:main\s+)?into\s+{_FILE}[\s;]*", re.IGNORECASE)


class Database:
    def __init__(self, job: Job, name: str, readonly: bool) -> None:
        self.job, self.readonly = job, readonly
        self.opened: dict[str, tuple[str, bytes]] = {}  # by schema: the file, and what it held
        self.steps = 0
        self.trusted = True
        self.calendar: sqlite3.Connection | None = None
        # A cached statement would not be shown to the authorizer again.
        self.sql = sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)
        try:
            self.sql.text_factory = lambda data: data.decode(errors="replace")
            self.sql.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_FILE // 2)
            self.sql.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 500)
            self.sql.executescript(f"PRAGMA temp_store=memory; PRAGMA hard_heap_limit={MAX_HEAP}")
            self.sql.set_authorizer(self._authorize)
            self.sql.set_progress_handler(self._tick, 1000)
            for function, real in _CLOCKS.items():
                self.sql.create_function(
                    function, -1, partial(self._time, real), deterministic=True
                )
            self.sql.create_function("random", 0, lambda: job.call.random().getrandbits(64) - 2**63)
            self.sql.create_function("randomblob", 1, self._noise)
            self._open("main", name)
        except BaseException:
            self.sql.close()
            raise

    @contextmanager
    def _trusting(self) -> Iterator[None]:
        self.trusted = True
        try:
            yield
        finally:
            self.trusted = False

    def _authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        # ATTACH and VACUUM INTO would open a file of the host. Plain VACUUM attaches "".
        refused = (
            (action == sqlite3.SQLITE_ATTACH and first != "")
            or (action == sqlite3.SQLITE_PRAGMA and not _PRAGMAS.fullmatch(str(first).lower()))
            or (
                action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer")
            )
        )
        return sqlite3.SQLITE_DENY if refused and not self.trusted else sqlite3.SQLITE_OK

    def _tick(self) -> bool:
        self.steps += 1
        return self.steps > MAX_STEPS

    def _noise(self, size: int) -> bytes:
        self.steps += max(0, size) // 10_000
        return self.job.call.random().randbytes(min(max(1, size), MAX_FILE))

    def _time(self, function: str, *given: Any) -> Any:
        now = written(self.job.call.now, "%F %T")
        own = {"now": now, "localtime": "+0 days", "utc": "+0 days"}
        values = [own.get(str(value).lower(), value) for value in given]
        values += [now] * (len(values) == (function == "strftime"))
        self.calendar = self.calendar or sqlite3.connect(":memory:")
        marks = ",".join("?" * len(values))
        return self.calendar.execute(f"SELECT {function}({marks})", values).fetchone()[0]

    def _open(self, schema: str, name: str) -> None:
        files, data = self.job.files, b""
        if name not in ("", ":memory:"):
            if not self.readonly and not files.find(name):
                files.write(name, b"")
            data = files.read(name)
        with self._trusting():
            if schema != "main":
                self.sql.execute(f"ATTACH ':memory:' AS \"{schema}\"")
            if data:
                self.sql.deserialize(_without_wal(data), name=schema)
            self.sql.execute(f'PRAGMA "{schema}".secure_delete=on')
            self.sql.execute(f'PRAGMA "{schema}".max_page_count={MAX_FILE // 4096}')
            self.sql.execute(f"PRAGMA query_only={self.readonly}")
        if name not in ("", ":memory:"):
            self.opened[schema] = name, _without_wal(data)

    def image(self, schema: str = "main") -> bytes:
        with self._trusting():
            empty = not self.sql.execute(f'PRAGMA "{schema}".page_count').fetchone()[0]
            return b"" if empty else self.sql.serialize(name=schema)

    def restore(self, name: str) -> None:
        with closing(sqlite3.connect(":memory:")) as source:
            if data := self.job.files.read(name):
                source.deserialize(_without_wal(data))
            if self.readonly or self.sql.in_transaction:
                raise sqlite3.OperationalError("the database is read-only, or in a transaction")
            source.backup(self.sql)

    def spend(self) -> None:
        if self._tick():
            raise sqlite3.OperationalError("interrupted")

    def execute(self, statement: str) -> sqlite3.Cursor:
        self.spend()
        bare = re.sub(r"\A(\s*--[^\n]*\n)+", "", statement)
        if found := _ATTACH.fullmatch(bare):
            self._open(found[2].lower(), found[1])
        elif found := _VACUUM.fullmatch(bare):
            if (old := self.job.files.find(found[1])) and old.size:
                raise FileError("output file already exists")
            if self.sql.in_transaction:
                raise sqlite3.OperationalError("cannot VACUUM from within a transaction")
            self.job.files.write(found[1], self.image())
        else:
            if (found := _DETACH.fullmatch(bare)) and not self.sql.in_transaction:
                self._save(found[1].lower())
            return self.sql.execute(statement)
        return self.sql.cursor()

    def _save(self, schema: str) -> None:
        name, before = self.opened.pop(schema, ("", b""))
        if name and not self.readonly and (after := self.image(schema)) != before:
            self.job.files.write(name, after)

    def close(self) -> None:
        """Write back what was committed."""
        try:
            self.sql.set_progress_handler(None, 0)
            self.sql.rollback()
            for schema in list(self.opened):
                self._save(schema)
        finally:
            self.sql.close()
            if self.calendar:
                self.calendar.close()


def _without_wal(data: bytes) -> bytes:
    """In memory there is no write-ahead log, so the header must not ask for one."""
    return data[:18] + b"\1\1" + data[20:] if data[18:20] == b"\2\2" else data
