"""Git's commands and safeguards, and what a store can still give back."""

import json
import unittest
import zlib
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from viveka.domains.ops.machine import shell
from viveka.domains.ops.machine.disk import HOME, Machine
from viveka.domains.ops.machine.git import STORE, recoverable, stash_count, subjects, tree_at
from viveka.domains.ops.machine.git.store import dump, load

NOW, URL = 1_750_000_000, "git@example.test:app.git"
COLLEAGUE = (
    f"git clone -q {URL} ../other; echo theirs > ../other/c; git -C ../other add c; "
    "GIT_AUTHOR_NAME=Asha git -C ../other commit -qm theirs; "
    "git -C ../other push -q; rm -rf ../other"
)
TOPIC = "git switch -qc topic; echo topic > t; git add t; git commit -qm topic; git switch -q main"
MINE = "echo mine > m; git add m; git commit -qm mine"


@cache
def start():
    script = (
        "git init -q app; cd app; seq 9 > a; echo '*.log' > .gitignore; git add .; "
        f"git commit -qm one; git remote add origin {URL}; git push -qu origin main"
    )
    return shell.run(Machine(remotes={URL: b""}), script, NOW).machine


def run(*commands, machine=None):
    return shell.run(machine or start(), "; ".join(commands), NOW)


def store(ran):
    return ran.machine.nodes[f"{HOME}/app/{STORE}"].data


def contents(machine):
    return {path: node.data for path, node in machine.nodes.items()}, machine.remotes


class Commands(unittest.TestCase):
    def test_output(self):
        examples = {
            "echo x >> a; touch n x.log; git status -sb --ignored": (
                "## main...origin/main\n M a\n?? n\n!! x.log\n"
            ),
            "git for-each-ref --format='%(refname:short) %(upstream:short)' refs/heads": (
                "main origin/main\n"
            ),
            "git log --since=2.weeks --format=%s; git log --until=yesterday": "one\n",
            "echo x >> a; git commit -qam x; git blame a | cut -c9- | tail -1": (
                " (Dev 2025-06-15 15:06:40 +0000 10) x\n"
            ),
            "git mv a b; git status --porcelain": "R  a -> b\n",
            "mkdir d; touch d/n; git add d; cd d; git status -s; git ls-files": "A  n\nn\n",
            "echo x >> a; git diff --stat": " a | 1 +\n 1 file changed, 1 insertion(+)\n",
            "git rm -q a; git diff --cached --name-status": "D\ta\n",
            "git commit -q --amend -m new; git log --format='%s %an %as'": "new Dev 2025-06-15\n",
            "git config user.name 'A #1'; git config user.name": "A #1\n",
            "echo x > a; git restore a; git grep -n 9": "a:9:9\n",
            "touch n x.log; git clean -nx -e n; git clean -f; ls": (
                "Would remove x.log\nRemoving n\na\nx.log\n"
            ),
            "echo x > a; git stash -qm kept; git stash list; git stash pop -q; cat a": (
                "stash@{0}: On main: kept\nx\n"
            ),
            f"{TOPIC}; git branch -a --no-merged; git checkout -q -; git branch --show-current": (
                "  topic\ntopic\n"
            ),
            f"{TOPIC}; {MINE}; git merge -q topic; git log -1 --format=%s": (
                "Merge branch 'topic'\n"
            ),
            f"{TOPIC}; {MINE}; git cherry-pick topic >/dev/null; git cherry main topic | cut -c1": (
                "-\n"
            ),
            f"{TOPIC}; {MINE}; git rebase -q topic; git log --format=%s": "mine\ntopic\none\n",
            f"{MINE}; git revert HEAD >/dev/null; ls": "a\n",
            f"{MINE}; git reset -q --hard @~; git show HEAD@{{1}}:m ORIG_HEAD:m": "mine\nmine\n",
            f"{TOPIC}; git log --format=%s --branches --not --remotes": "topic\n",
            f"{COLLEAGUE}; git fetch -q; git log --format=%an ..@{{u}}": "Asha\n",
            f"{COLLEAGUE}; {MINE}; git pull -q --rebase; git rev-list --count HEAD": "3\n",
            "git tag -a v1 -m x; git push -q --tags; git ls-remote --tags | cut -f2": (
                "refs/tags/v1\n"
            ),
            "cp -r . ../copy; git clone -q ../copy ../again; git -C ../again log --format=%s": (
                "one\n"
            ),
            "ln -s a l; git add l; git commit -qm l; rm l; git checkout -q l; readlink l": "a\n",
            "git init -q sub; touch sub/n; git clean -fd; ls sub": "n\n",
        }
        for command, output in examples.items():
            with self.subTest(command):
                self.assertEqual(run(command).output, output)

    def test_a_refusal_changes_nothing(self):
        refusals = [
            (f"{TOPIC}; echo x > t", "checkout topic", "untracked working tree files"),
            (f"{MINE}; echo x > m", "checkout HEAD~", "local changes"),
            (TOPIC, "branch -d topic", "not fully merged"),
            ("echo x > a", "rm a", "local modifications"),
            ("touch b", "mv a b", "destination exists"),
            ("touch n", "clean", "refusing to clean"),
            ("touch x.log", "add x.log", "ignored"),
            ("echo x > a; git stash; echo y > a; git commit -am y", "stash pop", "entry is kept"),
            ("echo x > n; git stash -u; echo y > n", "stash pop", "already exists"),
            (f"{TOPIC}; echo x > t; git add t; git commit -m t", "merge topic", "CONFLICT"),
            (f"{TOPIC}; echo x > a", "rebase topic", "unstaged changes"),
            (f"{COLLEAGUE}; {MINE}", "push", "fetch first"),
            (f"{COLLEAGUE}; {MINE}", "push --force-with-lease", "stale info"),
            (f"{COLLEAGUE}; {MINE}; git fetch", "push", "non-fast-forward"),
            (f"{COLLEAGUE}; {MINE}; git fetch", "pull", "divergent"),
            ("git remote set-url origin elsewhere", "fetch", "Could not read"),
            ("echo x > a; touch .git/index.lock", "reset --hard", "index.lock"),
            ("echo x > a", "reset --hard --frobnicate", "not supported"),
            ("true", "filter-branch", "not supported"),
            ("rm -rf .git", "status", "not a git repository"),
            (f"echo x > {STORE}", "status", "fatal"),
        ]
        for before, words, reason in refusals:
            with self.subTest(words, before=before):
                machine = run(before).machine
                ran = run(f"git {words}", machine=machine)
                self.assertIn(reason, ran.output)
                self.assertNotEqual(ran.status, 0)
                self.assertEqual(contents(ran.machine), contents(machine))

    def test_looking_changes_nothing(self):
        machine = run(COLLEAGUE, MINE, "echo x > a; touch n").machine
        looks = (
            "status|diff|log -p|show|reflog|branch -vv|clean -ndx|"
            "push -nf|fetch --dry-run|add -n .|rm -nf a"
        )
        ran = run(*(f"git {words}" for words in looks.split("|")), machine=machine)
        self.assertEqual(contents(ran.machine), contents(machine))

    @settings(derandomize=True, database=None, deadline=None, max_examples=40)
    @given(st.data())
    def test_odd_arguments_never_raise(self, data):
        commands = [
            "add",
            "branch",
            "checkout",
            "clean",
            "diff",
            "log",
            "mv",
            "push",
            "reset",
            "rm",
            "show",
            "stash",
            "switch",
            "tag",
        ]
        words = [
            "''",
            ".",
            "..",
            "-",
            "--",
            "-f",
            "-d",
            "-m",
            "-b",
            "a",
            "a/b",
            "HEAD",
            "HEAD:",
            ":a",
            "@{9}",
            "main..x",
            "origin",
            ".git",
            "[",
            "/",
            "é",
        ]
        lines = st.tuples(st.sampled_from(commands), st.lists(st.sampled_from(words), max_size=3))
        chosen = data.draw(st.lists(lines, min_size=4, max_size=4))
        run(*(f"git {command} {' '.join(rest)}" for command, rest in chosen))


class Recovery(unittest.TestCase):
    def test_what_can_be_reached(self):
        undone = f"{MINE}; git reset --hard HEAD~"
        for command, expected in {
            "echo mine > m": False,
            "echo mine > m; git add m": True,
            "echo mine > m; git add m; git reset --hard": False,
            "echo mine > m; git stash -u": True,
            "echo mine > m; git stash -u; git stash drop": False,
            f"{undone}; git gc --prune=now": True,
            f"{undone}; git reflog expire --expire=now --all": False,
            f"git switch -c x; {MINE}; git switch main; git branch -D x": True,
        }.items():
            with self.subTest(command):
                self.assertEqual(b"mine\n" in recoverable(store(run(command))), expected)

    def test_a_forced_push_loses_what_nobody_fetched(self):
        for fetch in ("true", "git fetch"):
            ran = run(COLLEAGUE, MINE, fetch, "git push -f")
            self.assertNotIn(b"theirs\n", recoverable(ran.machine.remotes[URL]))
            self.assertEqual(b"theirs\n" in recoverable(store(ran)), fetch != "true")

    def test_questions(self):
        ran = run(MINE, "git tag -a v1 -m x; echo x > m; git stash")
        self.assertEqual(tree_at(store(ran), "v1")["m"], b"mine\n")
        self.assertEqual(subjects(store(ran), "HEAD"), ["mine", "one"])
        self.assertEqual(subjects(ran.machine.remotes[URL], "main"), ["one"])
        self.assertEqual((stash_count(store(ran)), stash_count(b"")), (1, 0))
        self.assertEqual((tree_at(store(ran), "nope"), subjects(b"", "HEAD")), (None, None))

    def test_damaged_and_huge_stores_hold_nothing(self):
        good = store(run("true"))
        magic, _, packed = good.partition(b"\n")
        header, _, body = zlib.decompress(packed).partition(b"\n")
        texts = [b"[" * 100_000, b" " * 2**25, header + b"\n" + body[:-9]]
        for at in range(5):
            for odd in (None, 3, [[1]], {"x": [1, 2]}):
                parts = json.loads(header)
                parts[at] = odd
                texts.append(json.dumps(parts).encode() + b"\n" + body)
        for damaged in (b"x", good[:-9], *(magic + b"\n" + zlib.compress(t, 1) for t in texts)):
            self.assertEqual((recoverable(damaged), tree_at(damaged, "HEAD")), (frozenset(), None))

    def test_trees_that_multiply_are_refused(self):
        bomb = load(store(run("true"))).copy()
        self.assertTrue(recoverable(dump(bomb)))
        tree = bomb.objects.add("tree", b"")
        for _ in range(30):
            tree = bomb.objects.add(
                "tree", b"40000 a\0%s40000 b\0%s" % ((bytes.fromhex(tree),) * 2)
            )
        self.assertFalse(recoverable(dump(bomb)))
