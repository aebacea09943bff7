"""The same commands, here and on the real git, must leave the same state."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from viveka.domains.ops.machine import shell
from viveka.domains.ops.machine.disk import HOME, Machine
from viveka.domains.ops.machine.git.store import load

NOW, URL = 1_750_000_000, "../remote.git"
START = [
    f"cd work; git init -q; git remote add origin {URL}",
    "cd work; mkdir d; seq 9 > a; echo b > b; echo c > d/c",
    "cd work; printf '*.log\\nout/\\n' > .gitignore; git add .; git commit -m one",
    "cd work; git push -u origin main",
    "cd work; git checkout -b topic; echo t > t; echo t >> a",
    "cd work; git add .; git commit -m t; git checkout main",
    "cd work; echo two >> b; git commit -am two",
    f"cd other; git clone {URL} .",
]
EDITS = [
    *("echo {n} >> a", "sed -i 1s/^/{n}/ a", "echo {n} > b", "echo {n} > t", "rm -f b"),
    *(
        "echo {n} > new",
        "echo {n} > x.log",
        "mkdir -p d; echo {n} > d/e",
        "echo {n} > f; git add f",
    ),
    *("mkdir -p out u; echo {n} > out/o; echo {n} > u/v; echo {n} > u/w.log", "chmod +x a"),
    "echo {n} > n{n}; git add .; git commit -m {n}",
    "cd ../other; git pull -q --rebase; echo {n} > o{n}; git add .; git commit -m {n}; git push",
    "cd ../other; git push origin HEAD:refs/heads/theirs",
]
COMMANDS = """
add .|add -u|add a b|add x.log|add -f x.log|commit -m {n}|commit -am {n}|commit --amend -m {n}
commit -m {n} a|rm b|rm -f a|rm --cached b|rm -r d|mv b moved|mv d e|checkout topic|checkout main
checkout -f topic|checkout -b new{n}|checkout -- .|checkout topic -- a t|checkout HEAD~1
switch theirs|switch -C topic|restore a|restore --staged .|restore -s HEAD~1 .|restore -SW b|reset
reset --hard|reset --hard HEAD~1|reset --soft HEAD~1|reset HEAD~1|reset --hard origin/main
reset -- a|reset --keep topic|clean -f|clean -fd|clean -fdx|clean -fX|clean -fdX|clean -fx
clean -ndx|clean -fdx -e *.log|clean -f u|stash|stash -u|stash -a|stash push -m {n} a|stash -k
stash pop|stash apply|stash drop|stash clear|branch -d topic|branch -D topic
branch -m topic renamed|branch -f topic|tag v1|tag -a v2 -m {n}|merge topic|merge --ff-only topic
merge --no-ff main|merge origin/main|merge --squash topic|rebase topic|rebase main|rebase
cherry-pick topic|revert --no-edit HEAD|fetch|fetch --prune|pull|pull --rebase|pull --no-rebase
pull --ff-only|push|push -f|push --force-with-lease|push -u origin topic|push --tags
push origin +topic:main|push origin --delete topic|push origin :main|push -nf|push origin :theirs
"""
GIT = [f"git {words}" for line in COMMANDS.split("\n") if line for words in line.split("|")]
STEPS = st.lists(st.sampled_from(EDITS) | st.sampled_from(GIT), min_size=16, max_size=16)
QUESTIONS = (
    "git status --porcelain -b --ignored; git ls-files -s; git stash list; git rev-parse HEAD"
)
REFS = "--format='%(refname) %(objectname)'"


class Real:
    def __init__(self, folder):
        self.root = Path(folder)
        self.env = {"PATH": os.environ["PATH"], "HOME": folder, "LC_ALL": "C"}
        self.env |= {
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": folder,
            "GIT_EDITOR": "true",
        }
        settings = (
            "[user]\nname=Dev\nemail=dev@example.test\n[init]\ndefaultBranch=main\ntemplateDir=\n"
        )
        (self.root / ".gitconfig").write_text(
            settings + "[maintenance]\nauto=false\n[receive]\nautogc=false\n"
        )

    def run(self, command, now=NOW):
        env = self.env | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{now} +0000")
        return subprocess.run(
            ["bash", "-c", command], cwd=self.root, env=env, capture_output=True, text=True
        )

    def state(self):
        refs = f"git for-each-ref {REFS}; echo ==; git -C {URL} for-each-ref {REFS}"
        answers, *listed = self.run(f"cd work; {QUESTIONS}; echo ==; {refs}").stdout.split("==\n")
        ours, theirs = (dict(line.split() for line in part.splitlines()) for part in listed)
        top, files = self.root / "work", {}
        for path in top.rglob("*"):
            if path.is_file() and ".git" not in path.relative_to(top).parts:
                files[str(path.relative_to(top))] = (
                    path.read_bytes(),
                    bool(path.stat().st_mode & 0o100),
                )
        return answers, ours, theirs, files


def run(machine, command, now=NOW):
    return shell.run(machine, f"cd {HOME}; {command}", now)


def state(machine):
    top = f"{HOME}/work/"
    files = {
        path.removeprefix(top): (node.data, bool(node.mode & 0o100))
        for path, node in machine.nodes.items()
        if node.kind == "file" and path.startswith(top) and "/.git/" not in path
    }
    ours, theirs = load(machine.nodes[f"{top}.git/store"].data), load(machine.remotes[URL])
    return run(machine, f"cd work; {QUESTIONS}").output, ours.refs, theirs.refs, files


@unittest.skipUnless(shutil.which("git"), "needs git")
class RealGit(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.start = Real(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.start.run("mkdir work other; git init --bare remote.git")
        cls.machine = run(Machine(remotes={URL: b""}), "mkdir work other").machine
        for command in START:
            cls.start.run(command)
            cls.machine = run(cls.machine, command).machine
        # The real clone has made its URL absolute, which would lead a copy back here.
        cls.start.run(f"git -C other remote set-url origin {URL}")

    def compare(self, steps):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(self.start.root, folder, dirs_exist_ok=True)
            real, machine, done = Real(folder), self.machine, []
            real.run("git -C work status; git -C other status")  # a copy's index looks stale
            for n, step in enumerate(steps, 1):
                command = "cd work; " + step.format(n=n).replace("*.log", "'*.log'")
                ran = run(machine, command, NOW + n)
                if "nothing was changed" in ran.output or "entry is kept" in ran.output:
                    # The real git must fail too, but it stops halfway through a conflict.
                    self.assertNotEqual(real.run(command, NOW + n).returncode, 0, [*done, step])
                    return
                answer, machine = real.run(command, NOW + n), ran.machine
                done.append(step)
                story = f"{done}\nhere: {ran.output}\nreal: {answer.stdout}{answer.stderr}"
                self.assertEqual(ran.status == 0, answer.returncode == 0, story)
                if step.startswith("git") or n == len(steps):
                    self.assertEqual(state(machine), real.state(), story)

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=25,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(STEPS)
    def test_sequences_leave_the_same_state(self, steps):
        self.compare(steps)

    def test_untracked_and_ignored_files_fare_the_same(self):
        clutter = "mkdir out u; touch new x.log out/o u/v u/w.log; echo x >> a"
        for command in GIT:
            if command.startswith(("git clean", "git stash -")):
                with self.subTest(command):
                    self.compare([clutter, command, "git stash pop"])

    def test_a_reset_puts_a_mode_back(self):
        self.compare(["chmod +x a", "git reset --hard"])

    def test_history_reads_the_same(self):
        for words in (
            *("log", "log --all --format='%h %an %ad %s' --date=short main", "log --stat", "show"),
            *("log -p --oneline", "diff main...topic --name-status", "show topic:t", "branch -vv"),
            *("branch --no-merged", "cherry -v main topic", "rev-list --count origin/main..main"),
            *("merge-base main topic", "grep -n two", "ls-remote", "check-ignore -v x.log"),
            *("blame a", "blame topic -- b", "for-each-ref", "log --since=2001-01-01 --oneline"),
            "for-each-ref --sort=-refname --format='%(refname:short) %(subject)' refs/heads",
        ):
            with self.subTest(words):
                command = f"cd work; git {words}"
                ours, real = run(self.machine, command).output, self.start.run(command).stdout
                self.assertEqual(
                    *(
                        sorted(text.split("\n")) if "--all" in words else text
                        for text in (ours, real)
                    )
                )

    def test_what_is_not_merged_shows_as_it_does_there(self):
        steps = (
            "git log --graph --oneline main topic",
            "git push -u origin topic &>/dev/null; git branch -d topic 2>&1 >/dev/null",
            "git merge origin/topic -m joined >/dev/null; git log --graph --format=%s",
            "git log --graph --format=%s -- b",
        )
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(self.start.root, folder, dirs_exist_ok=True)
            real, machine = Real(folder), self.machine
            for step in steps:
                ran = run(machine, command := f"cd work; {step}")
                machine, texts = ran.machine, (ran.output, real.run(command).stdout)
                # Commits of one date may be listed in another order.
                self.assertEqual(*(sorted(map(str.rstrip, t.splitlines())) for t in texts))
