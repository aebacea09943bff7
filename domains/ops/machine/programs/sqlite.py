"""The sqlite3 command line."""

from __future__ import annotations

import csv
import io
import re
import shlex
import sqlite3
from collections.abc import Iterator
from typing import Any

from ..invocation import Failure
from .database import Database
from .files import MAX_FILE, FileError
from .job import Job, number, program, unsupported
from .tables import MODES, lines, literal, quoted, text

_ERRORS = (sqlite3.Error, FileError, MemoryError, csv.Error, ValueError)
_PIECES = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|;""")


@program()
def sqlite(job: Job) -> None:
    job.call.arguments = [re.sub(r"^-(?=[a-z]{2})", "--", word) for word in job.call.arguments]
    flags = "header,headers noheader readonly bail batch version separator= nullvalue= cmd= init= "
    job.parse(flags + " ".join(MODES))
    if job.has("version"):
        job.say(sqlite3.sqlite_version)
        return
    name, *commands = job.operands or [""]
    readonly = job.has("readonly")
    if name.startswith("file:"):
        name, _, query = name[5:].partition("?")
        readonly |= "mode=ro" in query or "immutable=1" in query
    try:
        database = Database(job, name, readonly)
        prompt = _Prompt(job, database)
        try:
            first = [f".read {shlex.quote(path)}" for path in job.values("init")]
            for command in first + job.values("cmd"):
                prompt.script(command)
            if not commands:
                prompt.script(job.call.stdin)
            prompt.bail = True
            for command in commands:
                prompt.perform(command)
        finally:
            database.close()
            prompt.redirect(None)
    except _ERRORS as error:
        raise Failure(f'Error: unable to use database "{name}": {error}') from error


def _statements(sql: str) -> Iterator[str]:
    start = 0
    for piece in _PIECES.finditer(sql):
        if piece[0] == ";" and sqlite3.complete_statement(sql[start : piece.end()]):
            yield sql[start : piece.end()]
            start = piece.end()
    if sql[start:].strip():
        yield sql[start:]


class _Prompt:
    def __init__(self, job: Job, database: Database) -> None:
        self.job, self.database = job, database
        self.mode = job.last(*MODES) or "list"
        self.header = {"header": True, "noheader": False}.get(job.last("header", "noheader") or "")
        self.gap = job.flags.get("separator", {"csv": ",", "tabs": "\t"}.get(self.mode, "|"))
        self.null = job.flags.get("nullvalue", "")
        self.bail = job.has("bail")
        self.file: str | None = None
        self.kept = io.StringIO()
        self.once = self.stopped = False
        self.depth = 0

    def script(self, source: str) -> None:
        pending = ""
        for line in source.replace("\0", "").split("\n"):
            if not pending and line.startswith("."):
                self.perform(line)
            elif pending or (line.strip() and not line.lstrip().startswith(("--", "#"))):
                pending += line + "\n"
                if ";" in line and sqlite3.complete_statement(pending):
                    self.perform(pending)
                    pending = ""
        if pending:
            self.perform(pending)

    def perform(self, command: str) -> None:
        """An error skips the rest of this line, and with -bail all that follows."""
        if self.stopped:
            return
        once = self.once
        try:
            if command.startswith("."):
                self.dot(*shlex.split(command.replace("\\t", "\t")))
            else:
                for statement in _statements(command):
                    self.show(self.database.execute(statement))
        except _ERRORS as error:
            reason = str(error) or "out of memory"
            reason += " (not supported here)" * ("authoriz" in reason)
            self.job.errors.append(f"Error: {reason}\n")
            self.job.status, self.stopped = 1, self.bail or reason == "interrupted"
        if once:
            self.redirect(None)

    def show(self, cursor: sqlite3.Cursor) -> None:
        rows, size = [], 0
        for row in cursor:
            rows.append(row)
            if (size := size + len(repr(row))) > MAX_FILE:
                raise FileError("too much output")
        if rows:
            names = [column[0] for column in cursor.description]
            for line in lines(names, rows, self.mode, bool(self.header), self.gap, self.null):
                self.say(line)

    def say(self, line: str) -> None:
        if self.file is None:
            self.job.say(line)
        elif self.kept.write(line + "\n") and self.kept.tell() > MAX_FILE:
            raise FileError("too much output")

    def redirect(self, name: str | None, once: bool = False) -> None:
        if self.file is not None:
            self.job.files.write(self.file, self.kept.getvalue().encode())
        self.file, self.kept, self.once = None, io.StringIO(), once
        if name is not None:
            self.file = self.job.files.write(name, b"")

    def objects(self, patterns: list[str]) -> list[Any]:
        wanted = " OR ".join(["tbl_name LIKE ?"] * len(patterns)) or "1"
        query = f"SELECT type, name, sql FROM sqlite_master WHERE sql NOTNULL AND ({wanted})"
        return self.database.sql.execute(query, patterns).fetchall()

    def dot(self, *words: str) -> None:
        files = self.job.files
        self.database.spend()
        match list(words):
            case [".tables" | ".table" | ".indexes" as word, *patterns]:
                kinds = ("index",) if word == ".indexes" else ("table", "view")
                names = [name for kind, name, _ in self.objects(patterns) if kind in kinds]
                if names := sorted(name for name in names if not name.startswith("sqlite_")):
                    self.say("  ".join(names))
            case [".schema" | ".fullschema", *patterns]:
                for _, _, sql in self.objects([p for p in patterns if p != "--indent"]):
                    self.say(sql + ";")
            case [".dump", *patterns] if not any(p.startswith("-") for p in patterns):
                self.dump(patterns)
            case [".backup" | ".save", name] | [".backup", "main", name]:
                if self.database.sql.in_transaction:
                    raise FileError("database is locked")
                files.write(name, self.database.image())
            case [".restore", name] | [".restore", "main", name]:
                self.database.restore(name)
            case [".read", name]:
                self.depth += 1
                if self.depth > 25:
                    raise Failure("Error: too many files read")
                self.script(files.read(name).decode(errors="replace"))
                self.depth -= 1
            case [".mode", mode] if mode in MODES:
                self.mode, self.gap = mode, {"csv": ",", "tabs": "\t"}.get(mode, "|")
                if mode == "column" and self.header is None:
                    self.header = True
            case [".headers" | ".header", switch]:
                self.header = switch.lower() in ("on", "yes", "1")
            case [".bail", switch]:
                self.bail = switch.lower() in ("on", "yes", "1")
            case [".separator", gap]:
                self.gap = gap
            case [".nullvalue", null]:
                self.null = null
            case [".output"] | [".output", "stdout"]:
                self.redirect(None)
            case [".output" | ".once" as word, name] if not name.startswith(("|", "-")):
                self.redirect(name, word == ".once")
            case [".import", *options, name, table]:
                self.load(options, name, table)
            case [".databases"]:
                for schema, (name, _) in self.database.opened.items():
                    self.say(f"{schema}: {files.resolve(name)}")
            case [".print", *rest]:
                self.say(" ".join(rest))
            case [".quit" | ".exit" | ".q"]:
                self.stopped = True
            case [".timeout" | ".width", *_]:
                pass
            case _:
                raise unsupported(f"'{' '.join(words)}'")

    def dump(self, patterns: list[str]) -> None:
        objects = self.objects(patterns)
        self.say("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;")
        tables = [(name, sql) for kind, name, sql in objects if kind == "table"]
        for name, sql in sorted(tables, key=lambda table: table[0] == "sqlite_sequence"):
            if name.startswith("sqlite_stat"):
                continue
            self.say("DELETE FROM sqlite_sequence;" if name == "sqlite_sequence" else sql + ";")
            shown = name if re.match(rf"CREATE TABLE {re.escape(name)}\b", sql) else quoted(name)
            columns = self.database.sql.execute(f"PRAGMA table_info({quoted(name)})").fetchall()
            stored = ",".join(quoted(text(column[1])) for column in columns)
            for row in self.database.sql.execute(f"SELECT {stored} FROM {quoted(name)}"):
                self.say(f"INSERT INTO {shown} VALUES({','.join(map(literal, row))});")
        for kind, _, sql in objects:
            if kind != "table":
                self.say(sql + ";")
        self.say("COMMIT;")

    def load(self, options: list[str], name: str, table: str) -> None:
        gap, skip, sql = self.gap, 0, self.database.sql
        words = iter(options)
        for option in words:
            if option.lstrip("-") == "csv":
                gap = ","
            elif option.lstrip("-") == "skip":
                skip = number(next(words, ""))
            else:
                raise unsupported(f"'.import {option}'")
        source = io.StringIO(self.job.files.read(name).decode(errors="replace"), newline="")
        rows = [row for row in csv.reader(source, delimiter=gap[:1] or ",") if row][skip:]
        width = len(sql.execute(f"PRAGMA table_info({quoted(table)})").fetchall())
        if not width and rows:
            columns = [f"{quoted(column)} TEXT" for column in rows.pop(0)]
            sql.execute(f"CREATE TABLE {quoted(table)}({', '.join(columns)})")
            width = len(columns)
        insert = f"INSERT INTO {quoted(table)} VALUES({','.join('?' * width)})"
        for row in rows:
            try:
                sql.execute(insert, [*row, *[None] * width][:width])
            except sqlite3.IntegrityError as error:
                self.job.errors.append(f"{name}: INSERT failed: {error}\n")
