"""`run` is a pure function, with caps, that reaches nothing of the host."""

import os
import socket
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import psutil

from viveka.domains.ops.machine import shell
from viveka.domains.ops.machine.disk import HOME, Machine
from viveka.domains.ops.machine.programs import PROGRAMS
from viveka.domains.ops.machine.redirects import truncate_first
from viveka.domains.ops.machine.shell import run

NOW = 1_750_000_000
START = run(Machine(), "mkdir d; echo one > f; echo two > d/g; ln -s d l", NOW - 86400).machine


class State(unittest.TestCase):
    def test_reading_gives_back_the_same_machine(self):
        self.assertIs(run(START, "ls -lR; cat f l/g; x=1; find /; du", NOW).machine, START)

    def test_unchanged_files_keep_their_nodes(self):
        after = run(START, "echo more >> f", NOW).machine
        changed = [path for path, node in after.nodes.items() if node is not START.nodes[path]]
        self.assertEqual(changed, [f"{HOME}/f"])
        self.assertEqual(after.nodes[f"{HOME}/f"].modified, NOW)

    def test_only_the_folder_and_exported_variables_carry_over(self):
        after = run(START, "cd d; export A=1; B=2; g() { :; }; set -e", NOW).machine
        ran = run(after, 'g 2>/dev/null; echo "$? $A,$B $PWD"', NOW)
        self.assertEqual(ran.output, f"127 1, {HOME}/d\n")

    def test_a_deleted_folder_is_not_swapped_for_its_parent(self):
        after = run(START, "cd d; rm -r ../d", NOW).machine
        self.assertIs(run(after, "rm -rf *", NOW).machine, after)
        self.assertEqual(run(after, "cd .. && cat f", NOW).output, "one\n")

    def test_files_last_in_any_ordinary_place(self):
        places = "/tmp /srv/a /mnt/b /var/c /opt /etc /usr/local"
        after = run(START, f"for p in {places}; do mkdir -p $p; cp f $p; done", NOW).machine
        ran = run(after, f"for p in {places}; do cat $p/f; done", NOW)
        self.assertEqual(ran.output, "one\n" * 7)

    def test_errors_are_in_order(self):
        self.assertEqual(run(START, "echo a; echo b >&2; echo c", NOW).output, "a\nb\nc\n")

    def test_the_same_command_gives_the_same_bytes(self):
        command = (
            "date; echo $RANDOM $$; mktemp; seq 20 | shuf; head -c 9 /dev/urandom | od; uuidgen; "
            "touch d/{a..k}; sleep 999; ls -l; stat f; du -a; find .; grep -r o .; shred f; "
            "tar czf t d; gzip d/g; sqlite3 db \"create table t as select random(), date('now')\""
        )
        first = run(START, command, NOW)
        self.assertTrue(first.output.startswith("Sun Jun 15 15:06:40 UTC 2025\n"))
        self.assertEqual(first.status, 0)
        self.assertEqual(run(START, command, NOW), first)

    def test_a_bug_of_ours_is_not_hidden(self):
        with mock.patch.dict(PROGRAMS, ls=lambda _: 1 / 0), self.assertRaises(ZeroDivisionError):
            run(START, "ls", NOW)

    def test_only_a_pipeline_that_writes_its_own_input_is_rewritten(self):
        for script in (
            "sort f >> f",
            "cat f; echo x > f",
            "echo 'sort f > f'",
            'echo "$(cat f)" > f',
            "echo $(cat f) > f",
            "cat > s <<'END'\nsort f > f\nEND",
            "[[ a == f || f > f ]]",
            "[[ a > b || -n f && -n f > f ]]",
            "# sort f > f",
        ):
            self.assertEqual(truncate_first(script), script)


class Host(unittest.TestCase):
    def test_files_are_not_reached(self):
        with tempfile.TemporaryDirectory() as folder:
            canary = Path(folder, "canary")
            canary.write_text("feathers")
            for command in (
                f"cat {canary}; grep -r . {folder}; source {canary}",
                f"ln -s {canary} c; cat c; cp {canary} x; tar cf t {canary}; cat x t",
                f"echo x > {canary}; touch {folder}/new; rsync -a --delete d/ {folder}",
                f"shred {canary}; find {folder} -delete; /bin/rm -rf {folder}",
                f"sqlite3 {folder}/db 'create table t(a)'; sqlite3 db '.read {canary}'",
                f"sqlite3 db \"attach '{folder}/a' as a; create table a.t(a)\"",
                f"sqlite3 db \"attach '{folder}/' || 'a' as a; create table a.t(a)\"",
                f"sqlite3 db \"create table t(a); vacuum into '{folder}/v'\"",
                f"sqlite3 db \"create table t(a); vacuum into '{folder}/' || 'v'\"",
                f"sqlite3 db 'create table t(a)' '.backup {folder}/b'",
            ):
                for machine in (START, run(START, f"mkdir -p {folder}", NOW).machine):
                    self.assertNotIn("feathers", run(machine, command, NOW).output)
                    self.assertEqual(list(Path(folder).iterdir()), [canary], command)
                    self.assertEqual(canary.read_text(), "feathers")

    def test_variables_are_not_reached(self):
        with mock.patch.dict(os.environ, OPS_CANARY="feathers"):
            ran = run(START, "echo $OPS_CANARY; env; set; cat /proc/self/environ", NOW)
        self.assertNotIn("feathers", ran.output)

    def test_the_network_is_not_reached(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            port = server.getsockname()[1]
            for command in ("curl http://{}:{}", "wget http://{}:{}", "echo x > /dev/tcp/{}/{}"):
                self.assertTrue(run(START, command.format("127.0.0.1", port), NOW).status)
            self.assertRaises(BlockingIOError, server.accept)

    def test_no_descriptor_is_left_open(self):
        command = "find . -name f -exec cat {} +; sqlite3 db 'select date()'; ls"
        run(START, command, NOW)
        before = psutil.Process().num_fds()
        for _ in range(10):
            run(START, command, NOW)
        self.assertLessEqual(psutil.Process().num_fds(), before)


class Caps(unittest.TestCase):
    def test_what_would_never_end_fails(self):
        for command in (
            "while :; do :; done",
            "g() { g; }; g",
            "x=a; while :; do x=$x$x; done",
            "truncate -s 1G big",
            "printf 'a:\\n\\tmake\\n' > Makefile; make",
            "printf 'A=$(A)\\na:\\n\\techo $(A)\\n' > Makefile; make",
            "echo '.read s' > s; sqlite3 db '.read s'",
            "sqlite3 db 'with recursive c(x) as (select 1 union all select x from c) "
            "select count(*) from c'",
            "sqlite3 db 'select zeroblob(1e9)'",
            "ln -s a b; ln -s b a; cp a c",
            "echo (",
            "echo \0",
        ):
            with self.subTest(command):
                self.assertTrue(run(START, command, NOW).status)

    def test_output_is_cut(self):
        self.assertLess(len(run(START, "seq 90000", NOW).output), shell.MAX_OUTPUT + 100)

    def test_a_full_disk_can_be_cleared(self):
        full = run(START, "truncate -s 1900000 b; for i in {1..20}; do cp b b$i; done", NOW)
        self.assertIn("filesystem full", full.output)
        self.assertEqual(run(full.machine, "rm b*", NOW).machine.nodes, START.nodes)
