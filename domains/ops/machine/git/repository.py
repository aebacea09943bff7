"""A repository while one command works on it. Nothing is written before `save`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from dulwich.refs import check_ref_format

from ..disk import HOME
from ..invocation import Invocation
from .config import read_config, write_config
from .objects import Commit, Entry, Signature, text
from .options import Options, fatal, parse, unsupported
from .store import HEADS, REMOTES, STORE, TAGS, Store, dump, load, short_name
from .worktree import Worktree, parents, read


class Repository:
    def __init__(self, call: Invocation, overrides: dict[str, str]) -> None:
        self.call, self.overrides = call, overrides
        self.out: list[str] = []
        self.err: list[str] = []
        self.root, self.quiet = "", False

    def parse(self, arguments: list[str], spec: str) -> Options:
        options = parse(arguments, spec)
        self.quiet |= options.has("quiet")
        return options

    def find(self) -> bool:
        """Open the repository that holds the current folder, if there is one."""
        for folder in (self.call.cwd, *reversed(parents(self.call.cwd))):
            head = read(self.call.fs, f"{folder}/.git/HEAD")
            data = read(self.call.fs, f"{folder}/{STORE}") if head else None
            if head and data is not None:
                self.begin(folder or "/", load(data or b"damaged"))
                named = text(head).strip().removeprefix("ref: ")
                if not named.startswith(HEADS) and self.objects.get(named, "?")[0] != "commit":
                    raise fatal("bad object HEAD")
                self.store.head = named
                self.config = read_config(read(self.call.fs, f"{folder}/.git/config"))
                self._saved = self.store.copy(), dict(self.config)
                return True
        return False

    def begin(self, root: str, store: Store) -> None:
        self.root, self.store, self.tree = root, store.copy(), Worktree(self.call.fs, root)
        self.objects, self.refs = self.store.objects, self.store.refs
        self.config = {"core.repositoryformatversion": "0", "core.bare": "false"}
        self._saved = Store(head=""), {}

    def save(self) -> None:
        (store, config), fs, files = self._saved, self.call.fs, {}
        lock = f"{self.root}/.git/index.lock"
        if (self.tree.pending or store.index != self.index or store.tip != self.tip) and fs.exists(
            lock
        ):
            raise fatal(
                f"Unable to create '{lock}': File exists.\n\n"
                "Another git process seems to be running in this repository.\n"
                "If it has crashed, remove the file manually to continue."
            )
        if store != self.store:
            head = self.store.head
            files[STORE] = dump(self.store)
            files[".git/HEAD"] = f"{'ref: ' if self.branch else ''}{head}\n".encode()
        if config != self.config:
            files[".git/config"] = write_config(self.config)
        try:
            if not store.head:
                fs.mkdir(f"{self.root}/.git", True)
            for name, data in files.items():
                fs.write_file(f"{self.root}/{name}", data)
            self.tree.flush(self.call)
        except RuntimeError as error:
            raise fatal(f"unable to write: {error}") from None
        self._saved = self.store.copy(), dict(self.config)

    def say(self, *lines: str) -> None:
        self.out += (f"{line}\n" for line in lines)

    def warn(self, *lines: str) -> None:
        self.err += (f"{line}\n" for line in lines)

    @property
    def global_path(self) -> str:
        return f"{self.call.env.get('HOME', HOME)}/.gitconfig"

    @cached_property
    def global_config(self) -> dict[str, str]:
        return read_config(read(self.call.fs, self.global_path))

    def settings(self) -> dict[str, str]:
        return self.global_config | (self.config if self.root else {}) | self.overrides

    def setting(self, key: str, default: str = "") -> str:
        return self.settings().get(key, default)

    def forget(self, section: str) -> None:
        self.config = {k: v for k, v in self.config.items() if k.rpartition(".")[0] != section}

    def signature(self, role: str) -> Signature:
        """A committer who is not named is the author, so two variables make a colleague."""
        env, parts = self.call.env, []
        for part, default in (("NAME", "Dev"), ("EMAIL", "dev@example.test")):
            given = env.get(f"GIT_{role}_{part}") or env.get(f"GIT_AUTHOR_{part}")
            parts.append(
                re.sub(r"[<>\n\0]", "", given or self.setting(f"user.{part.lower()}") or default)
            )
        return Signature("{} <{}>".format(*parts), self.call.now)

    @property
    def index(self) -> dict[str, Entry]:
        return self.store.index

    @property
    def tip(self) -> str | None:
        return self.store.tip

    @property
    def branch(self) -> str:
        """Empty when HEAD is detached."""
        return short_name(self.store.head) if self.store.head.startswith(HEADS) else ""

    def head_files(self) -> dict[str, Entry]:
        return self.objects.files(self.tip)

    def work_files(self, paths: Iterable[str]) -> dict[str, Entry]:
        return {path: entry for path in paths if (entry := self.tree.entry(path))}

    def keep(self, paths: Iterable[str]) -> dict[str, Entry]:
        """Like `work_files`, and store their content."""
        tree = self.tree
        present = (path for path in sorted(paths) if path in tree.modes)
        return {p: Entry(tree.modes[p], self.objects.add("blob", tree.data(p))) for p in present}

    def untracked(self) -> list[str]:
        """Ignored files included, and those of a nested repository left out."""
        paths = [path for path in self.tree.modes if path not in self.index]
        return [path for path in paths if self.tree.nested.isdisjoint(parents(path))]

    def stage(self, path: str, entry: Entry | None) -> None:
        if entry and path not in self.index:
            below = (other for other in self.index if other.startswith(f"{path}/"))
            for other in (*parents(path), *below):
                self.index.pop(other, None)
        if entry:
            self.index[path] = entry
        else:
            self.index.pop(path, None)

    def put(self, path: str, entry: Entry | None) -> None:
        """Make a file of the working tree so."""
        if not entry:
            self.tree.remove(path)
        elif self.tree.entry(path) != entry:
            self.tree.write(path, entry.mode, self.objects.data(entry.id))

    def new_commit(
        self,
        files: dict[str, Entry],
        before: Sequence[str],
        message: str,
        author: Signature | None = None,
    ) -> str:
        tree, author = self.objects.add_tree(files), author or self.signature("AUTHOR")
        commit = Commit(tree, tuple(before), author, self.signature("COMMITTER"), message)
        return self.objects.add_commit(commit)

    def describe(self, commit: str) -> str:
        return f"{commit[:7]} {self.objects.commit(commit).subject}"

    def log(self, ref: str, id: str, why: str) -> None:
        self.store.logs[ref] = ((id, why), *self.store.logs.get(ref, ()))

    def set_ref(self, ref: str, id: str, why: str) -> None:
        old = self.refs.get(ref)
        if old is None:
            check_new_ref(self.store, ref)
        if old != id and not ref.startswith(TAGS):
            if old and not self.store.logs.get(ref):
                self.log(ref, old, "")  # a real entry holds the value before it too
            self.log(ref, id, why)
        self.refs[ref] = id

    def delete_ref(self, ref: str) -> None:
        self.refs.pop(ref, None)
        self.store.logs.pop(ref, None)

    def advance(self, id: str, why: str) -> None:
        """Move HEAD, and its branch with it."""
        if self.branch:
            self.set_ref(self.store.head, id, why)
        else:
            self.store.head = id
        self.log("HEAD", id, why)

    def upstream(self, branch: str) -> str:
        """The ref that a branch tracks, which may be gone. Empty if it tracks none."""
        remote, merge = (self.config.get(f"branch.{branch}.{key}") for key in ("remote", "merge"))
        if not remote or not merge:
            return ""
        return merge if remote == "." else f"{REMOTES}{remote}/{short_name(merge)}"

    def track(self, branch: str, ref: str) -> None:
        remote, name = ".", short_name(ref)
        if ref.startswith(REMOTES):
            remote, _, name = name.partition("/")
        self.config |= {f"branch.{branch}.remote": remote, f"branch.{branch}.merge": HEADS + name}
        self.say(f"branch '{branch}' set up to track '{short_name(ref)}'.")

    def inner(self, typed: str) -> str:
        """A typed path, from the top of the working tree, which itself is empty."""
        if not typed:
            raise fatal("empty string is not a valid pathspec")
        path = posixpath.relpath(self.call.path(typed), self.root)
        if path.split("/")[0] == "..":
            raise fatal(f"{typed}: '{typed}' is outside repository at '{self.root}'")
        return "" if path == "." else path

    def shown(self, path: str) -> str:
        """A path of the working tree, from the current folder."""
        if self.call.cwd == self.root:
            return path
        return posixpath.relpath(f"{self.root}/{path}", self.call.cwd) + "/" * path.endswith("/")

    def matching(self, specs: Sequence[str], paths: Iterable[str]) -> list[str]:
        """The paths that these pathspecs choose: all, if there are none."""
        wanted, unwanted = list[str](), list[str]()
        for spec in specs:
            if magic := re.match(r":[!^]|:\(exclude\)", spec):
                unwanted.append(self.inner(spec[magic.end() :]))
            elif spec.startswith(":/"):
                wanted.append(spec[2:].rstrip("/"))
            elif spec.startswith(":"):
                raise unsupported(f"the pathspec '{spec}'")
            else:
                wanted.append(self.inner(spec))
        chosen = (path for path in paths if not wanted or _matches(wanted, path))
        return sorted(path for path in chosen if not _matches(unwanted, path))


def _matches(specs: list[str], path: str) -> bool:
    return any(not s or f"{path}/".startswith(f"{s}/") or fnmatchcase(path, s) for s in specs)


def check_new_ref(store: Store, ref: str) -> None:
    name = short_name(ref)
    if not check_ref_format(ref.encode()) or "//" in ref or name == "HEAD" or name[0] == "-":  # type: ignore[arg-type]
        raise fatal(f"'{name}' is not a valid name")
    for other in store.refs:
        if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            raise fatal(f"cannot lock ref '{ref}': '{other}' exists; cannot create '{ref}'")
