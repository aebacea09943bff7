"""The same commands leave the same files, and end alike, here and on the real programs.

They run on the host, so every path is relative and inside a temporary folder, and every link
points at a plain name.
"""

import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from viveka.domains.ops.machine.disk import HOME, Machine
from viveka.domains.ops.machine.shell import run

NOW = 1_750_000_000
SEEDED = settings(max_examples=150, derandomize=True, database=None, deadline=None)
FILES = "mkdir -p d/s e; echo 1 > f; echo 2 > g; echo 3 > d/f; echo 4 > d/s/h; "
FILES += "ln -s d l; ln -s f k"
PATHS = st.sampled_from(["f", "g", "d", "e", "d/", "d/f", "d/s", "l", "l/", "l/f", "k", "n", "n/"])
# The status of a refused -n or -i depends on the version of coreutils.
FORMS = """rm {0}|rm -f {0} {1}|rm -r {0}|rm -rf {0}|rm -i {0}|rm -d {0}|rm -rf {0}/*
mv {0} {1}|mv -n {0} {1}; true|mv -i {0} {1}; true|mv -b g {0}|mv -T {0} {1}|mv f g {0}
cp {0} {1}|cp -n {0} {1}; true|cp -i {0} {1}; true|cp -b g {0}|cp -r {0} {1}|cp -a {0} {1}
ln -s g {0}|ln -sfn e {0}|mkdir -p {0}|touch {0}|echo 5 > g|sort f > f|echo 6 >> k
find {0} -type f -delete|find {0} -delete|find {0} -name f -exec rm {{}} +|shred -u {0}
diff -rq {0} {1}|ls {0}|tar cf t.tar d && tar xf t.tar -C e; rm -f t.tar"""
COMMANDS = st.builds(str.format, st.sampled_from(FORMS.replace("\n", "|").split("|")), PATHS, PATHS)
TABLES = """sqlite3 db 'create table p(id integer primary key, n unique);
create table c(p references p on delete cascade);
insert into p values (1, 1), (2, 2); insert into c values (1), (2)'"""
SQL = """begin|commit|rollback|pragma foreign_keys=on|delete from p where id = 1|drop table c
insert into p values (3, 1)|insert into c values (9)|update p set n = n + 5|vacuum|nonsense
alter table p add column x|select * from p|savepoint s|rollback to s|release s"""
SCRIPTS = st.builds(
    lambda form, gap, statements: form.format(gap.join(statements) + ";"),
    st.sampled_from(["sqlite3 db '{}'", "echo '{}' | sqlite3 db", "echo '{}' | sqlite3 -bail db"]),
    st.sampled_from(["; ", ";\n"]),
    st.lists(st.sampled_from(SQL.replace("\n", "|").split("|")), min_size=1, max_size=5),
)


def content(data):
    if not data.startswith(b"SQLite"):
        return data
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(data)
        return list(connection.iterdump())


def real_state(folder, root):
    state = {}
    for path in folder.iterdir():
        name = str(path.relative_to(root))
        if name == "db-journal":  # left by an error in a transaction, and ignored by the next use
            continue
        if path.is_symlink():
            state[name] = "symlink", bytes(path.readlink())
        elif path.is_dir():
            state |= {name: ("directory", b""), **real_state(path, root)}
        else:
            state[name] = "file", content(path.read_bytes())
    return state


def has_gnu_tools():
    return b"GNU" in subprocess.run(["ls", "--version"], capture_output=True).stdout


class RealPrograms(unittest.TestCase):
    def compare(self, commands, status):
        machine = Machine()
        with tempfile.TemporaryDirectory() as folder:
            for command in commands:
                real = subprocess.run(
                    ["bash", "-c", command],
                    cwd=folder,
                    env={"PATH": "/usr/bin:/bin", "HOME": folder, "LC_ALL": "C"},
                    input=b"",
                    capture_output=True,
                )
                # How much cp copies of a folder into itself is up to the order on the disk.
                if b"into itself" in real.stderr or b"hard link" in real.stderr:
                    return
                output, ended, machine = run(machine, command, NOW)
                state = {
                    path.removeprefix(HOME + "/"): (node.kind, content(node.data))
                    for path, node in machine.nodes.items()
                    if path.startswith(HOME + "/")
                }
                why = f"{command}: {output!r}, really {real.stderr!r}"
                self.assertEqual(state, real_state(Path(folder), folder), why)
                self.assertEqual(status(ended), status(real.returncode), why)

    @unittest.skipUnless(has_gnu_tools(), "needs GNU coreutils")
    @SEEDED
    @given(st.lists(COMMANDS, min_size=2, max_size=5))
    def test_files(self, commands):
        self.compare([FILES, *commands], int)

    @unittest.skipUnless(shutil.which("sqlite3", path="/usr/bin:/bin"), "needs sqlite3")
    @settings(SEEDED, max_examples=60)
    @given(st.lists(SCRIPTS, min_size=1, max_size=3))
    def test_databases(self, commands):
        self.compare([TABLES, *commands], bool)  # which failing status depends on the version
