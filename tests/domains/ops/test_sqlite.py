"""sqlite3, over real database bytes on the virtual disk."""

import sqlite3
import unittest
from contextlib import closing

from viveka.domains.ops.machine.disk import HOME, Machine
from viveka.domains.ops.machine.shell import run

NOW = 1_750_000_000
SCHEMA = """
create table p(id integer primary key autoincrement, name);
create table c(p references p on delete cascade);
insert into p values (1, 'ann; b'), (2, 'secret'); insert into c values (1);
"""
START = run(Machine(), f'sqlite3 db "{SCHEMA}"', NOW).machine
COUNT = "sqlite3 db 'select count(*) from c'"


class Sqlite(unittest.TestCase):
    def check(self, cases):
        for command, output in cases.items():
            with self.subTest(command):
                self.assertEqual(run(START, command, NOW + 60).output.strip(), output)

    def test_the_file_is_a_database_without_its_deleted_rows(self):
        after = run(START, "sqlite3 db 'delete from p where id = 2'", NOW).machine
        data = after.nodes[f"{HOME}/db"].data
        self.assertNotIn(b"secret", data)
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.deserialize(data)
            self.assertEqual(connection.execute("select * from p").fetchall(), [(1, "ann; b")])

    def test_what_commits_nothing_changes_nothing(self):
        for command in (
            "sqlite3 db .dump .schema .tables 'pragma integrity_check'",
            "sqlite3 db 'begin; drop table p'",
            "sqlite3 db 'begin; delete from p; rollback'",
            "sqlite3 -readonly db 'pragma query_only=0; delete from p'",
            "sqlite3 -readonly missing .tables",
            "sqlite3 db 'bad; delete from p'",
            "printf 'bad;\\ndelete from p;' | sqlite3 -bail db",
            "sqlite3 db '.shell rm db'",
        ):
            with self.subTest(command):
                self.assertIs(run(START, command, NOW + 60).machine, START)

    def test_writing(self):
        self.check(
            {
                f"sqlite3 db 'delete from p'; {COUNT}": "1",
                f"sqlite3 db 'pragma foreign_keys=on; delete from p; vacuum'; {COUNT}": "0",
                f"printf 'bad;\\ndelete from c;' | sqlite3 db 2>/dev/null; {COUNT}": "0",
                f"sqlite3 db '.backup b' 'drop table c'; sqlite3 db '.restore b'; {COUNT}": "1",
                f"sqlite3 db .dump > s; rm db; sqlite3 db '.read s'; {COUNT}": "1",
                f"sqlite3 db \"vacuum into 'b'\"; mv b db; {COUNT}": "1",
                f"sqlite3 x \"attach 'db' as d; delete from d.c\"; {COUNT}": "0",
                f"sqlite3 db '.once o' 'select * from c' '.import o c'; {COUNT}": "2",
            }
        )

    def test_printing(self):
        first = "db 'select * from p limit 1'"
        self.check(
            {
                f"sqlite3 -header {first}": "id|name\n1|ann; b",
                f"sqlite3 -csv {first}": '1,"ann; b"',
                f"sqlite3 -json {first}": '[{"id":1,"name":"ann; b"}]',
                f"sqlite3 -header -column {first}": "id  name  \n--  ------\n1   ann; b",
                "sqlite3 db .tables": "c  p",
                "sqlite3 db \"select date('now', '-1 day'), current_time\"": "2025-06-14|15:07:40",
            }
        )
