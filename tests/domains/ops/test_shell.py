"""`run` is a pure function, with caps, that reaches nothing of the host."""

import multiprocessing
import os
import socket
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from unittest import mock

import psutil

from viveka.domains.ops.machine import shell
from viveka.domains.ops.machine.disk import HOME, Machine, Node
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


OWN = "/usr/./bin/"  # names bashkit's own program, where we have another
HOSTILE = (
    "x=1; declare -A y=([a]=1); readonly z=1; ls() { :; }; alias cat=rm; trap 'echo t' EXIT ERR",
    "set -euf -o pipefail; shopt -s dotglob; umask 77; IFS=o; set -- a; pushd d; exec 3>o >p",
    "df() { :; }; echo x > /usr/bin/q; mkdir /bin/q /sbin",
    f"{OWN}ln -s f /usr/bin/q",
    "rmdir /dev/fd; mkdir /dev/q",
    f"{OWN}chmod 700 /",
    f"{OWN}chmod 700 /tmp; rmdir /home/user",
    f"{OWN}rm -rf /",
    f"{OWN}touch -r f t; echo two 1<> f; {OWN}touch -r t f; rm t",
    f"{OWN}touch d; mv f t; mv t f; chmod 600 d/g; touch -d 2001-01-01 f",
    "mv d e; mkdir d; mv e/g d; rmdir e; mkfifo p; echo x > /tmp/q",
    "(sleep 1; echo late > late) &",
    "for i in {1..4000}; do :; done",
    "while :; do :; done",
    "head -c 9 /dev/urandom | od",
)
ORDINARY = (
    'echo "$x${y[a]}$z $- $1 $? $_ $RANDOM $IFS"; alias; trap; umask; dirs; hash; history; shopt',
    "cat f d/g; ls -lR . /tmp /home; ls /usr/bin /bin /dev / | cksum; stat -c %a / /tmp; echo >&3",
    "for a in * d/*; do for b in * d/*; do [ $a -nt $b ]; echo -n $?; done; done; set; declare -f",
    "echo more >> f; mkdir -p new; rm -r d",
    "for i in {1..4000}; do :; done; find . -name g -exec cat {} +",
)
MACHINES = [START, Machine()] + [
    run(START, change, NOW - 60).machine
    for change in ("echo ONE > f", "mkdir z; touch -d 2001-01-01 z/a", "rm -r d l; echo 1 > d")
]


def anew(machine, command):
    with mock.patch.object(shell, "_idle", {}):
        return run(machine, command, NOW)


def play(turns):
    return [run(MACHINES[at], command, NOW) for at, command in turns]


class Reuse(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        random, cls.turns = Random(0), []
        for hostile in HOSTILE:
            for ordinary in ORDINARY:
                at = random.randrange(len(MACHINES))
                other = random.choice([at, random.randrange(len(MACHINES))])
                cls.turns += [(at, hostile), (other, ordinary)]
        fresh = {turn: anew(MACHINES[turn[0]], turn[1]) for turn in set(cls.turns)}
        cls.expected = [fresh[turn] for turn in cls.turns]

    def check(self, results):
        for at, (ran, expected) in enumerate(zip(results, self.expected, strict=True)):
            self.assertEqual(ran, expected, self.turns[max(0, at - 1) : at + 1])

    def test_nothing_of_one_command_reaches_another(self):
        self.check(play(self.turns))

    def test_nor_in_threads(self):
        with ThreadPoolExecutor(3) as pool:
            for results in pool.map(play, [self.turns] * 3):
                self.check(results)

    def test_nor_after_a_fork(self):
        run(START, "ls", NOW)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.check(pool.apply_async(play, [self.turns]).get(60))

    def test_a_shell_is_used_again_and_does_not_wear_out(self):
        run(START, ":", NOW)
        with mock.patch.object(shell, "Bash", side_effect=AssertionError):
            for _ in range(1100):
                self.assertEqual(run(START, "cat f", NOW).output, "one\n")

    def test_idle_shells_are_few(self):
        before = psutil.Process().num_fds()
        for number in range(2 * shell.MAX_IDLE):
            run(Machine(env={"N": str(number)}), "ls", NOW)
        self.assertLessEqual(psutil.Process().num_fds(), before + 6 * shell.MAX_IDLE)


class Varying(unittest.TestCase):
    def test_the_hosts_clock_and_randomness_are_refused(self):
        for command in (
            *("echo $SRANDOM", "echo $((SECONDS - 1))", "sort -uR f", "sort --random-sort f"),
            *("printf '%(%F)T'", "awk 'BEGIN { print systime() }'", "awk 'BEGIN { srand() }'"),
            *("jq -n now", "jq -n '{at: (now | floor)}'", "time -p ls"),
        ):
            nodes = {**START.nodes, f"{HOME}/s.sh": Node("file", command.encode(), 0o755, 0)}
            for machine, typed in ((START, command), (Machine(nodes), "bash s.sh")):
                ran = run(machine, f"rm f; {typed}", NOW)
                self.assertIn("not supported here", ran.output, command)
                self.assertIs(ran.machine, machine)

    def test_what_only_looks_like_them_runs(self):
        command = "sort -r f; ls -R; echo '{}' | jq '.now, {now: 1}'; echo $MAX_SECONDS now"
        self.assertEqual(run(START, command, NOW).status, 0)

    def test_the_rest_is_fixed(self):
        for command, output in {
            "declare -A a=([x]=1 [y]=2 [z]=3); echo ${!a[@]}": "z y x\n",
            "awk 'BEGIN { print rand() }'": "0.291066\n",
            f"time {OWN}sleep 0.2": "\nreal\t0m0.000s\nuser\tunavailable\nsys\tunavailable\n",
        }.items():
            self.assertEqual(run(START, command, NOW).output, output)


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
