"""find, which visits in the order of names."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..dates import parse_time, written
from ..invocation import Failure
from .files import Entry, last_name
from .job import Job, number, program, unsupported
from .listing import described, permissions, unescaped

_TYPES = {"file": "f", "directory": "d", "symlink": "l"}


class _Found(NamedTuple):
    name: str
    entry: Entry
    start: str


_Test = Callable[[_Found], bool]


@program()
def find(job: Job) -> None:
    words = list(job.call.arguments)
    if len(words) > 300:
        raise Failure("too many arguments")
    links = words.pop(0) if words and words[0] in ("-L", "-H", "-P") else "-P"
    starts = []
    while words and not words[0].startswith("-") and words[0] not in ("(", "!"):
        starts.append(words.pop(0))
    search = _Search(job, words, links == "-L")
    for start in starts or ["."]:
        with job.trying(f"'{start}'"):
            entry = job.files.find(start, links != "-P") or job.files.get(start, follow=False)
            search.visit(_Found(start, entry, start), ())
    for command, names in search.batches:
        if names and job.run(shlex.join(command + names)):
            job.status = 1


def _compare(text: str, measure: Callable[[Entry], int]) -> _Test:
    limit, sign = abs(number(text)), {"+": 1, "-": -1}.get(text[0], 0)
    return lambda f: (measure(f.entry) > limit) - (measure(f.entry) < limit) == sign


class _Search:
    """The whole expression is read before anything is done."""

    def __init__(self, job: Job, words: list[str], follow: bool) -> None:
        self.job, self.words, self.follow = job, words, follow
        self.depths = {"-mindepth": 0, "-maxdepth": 99}
        self.used: set[str] = set()
        self.batches: list[tuple[list[str], list[str]]] = []
        self.pruned = self.done = False
        self.test = self.either() if words else lambda _: True
        if words:
            raise Failure(f"unexpected '{words[0]}'")
        if {"-delete", "-prune"} <= self.used and "-depth" not in self.used:
            raise Failure("-delete turns on -depth, with which -prune does nothing")
        self.prints = not self.used & {"-print", "-print0", "-printf", "-ls", "-delete", "-exec"}

    def visit(self, found: _Found, above: tuple[str, ...]) -> None:
        files, last = self.job.files, bool(self.used & {"-delete", "-depth"})
        if found.entry.path in above:
            self.job.warn(f"File system loop detected at '{found.name}'")
            return
        self.pruned = False
        if not last:
            self.apply(found, len(above))
        if not self.pruned and len(above) < self.depths["-maxdepth"]:
            for part, child in files.children(found.entry).items():
                child = (self.follow and files.find(child.path)) or child
                inner = _Found(posixpath.join(found.name, part), child, found.start)
                self.visit(inner, (*above, found.entry.path))
        if last:
            self.apply(found, len(above))

    def apply(self, found: _Found, depth: int) -> None:
        if not self.done and depth >= self.depths["-mindepth"] and self.test(found) and self.prints:
            self.job.say(found.name)

    def take(self) -> str:
        if not self.words:
            raise Failure("missing argument")
        return self.words.pop(0)

    def skip(self, *words: str) -> bool:
        return bool(self.words and self.words[0] in words and self.take())

    def either(self) -> _Test:
        tests = [self.both()]
        while self.skip("-o", "-or"):
            tests.append(self.both())
        return lambda found: any(test(found) for test in tests)

    def both(self) -> _Test:
        tests = [self.single()]
        while self.words and self.words[0] not in ("-o", "-or", ")"):
            self.skip("-a", "-and")
            tests.append(self.single())
        return lambda found: all(test(found) for test in tests)

    def single(self) -> _Test:
        word = self.take()
        self.used.add(word)
        if word in ("!", "-not"):
            test = self.single()
            return lambda found: not test(found)
        if word == "(":
            test = self.either()
            if not self.skip(")"):
                raise Failure("missing ')'")
            return test
        if word in self.depths:
            self.depths[word] = number(self.take())
            return lambda _: True
        if word == "-exec":
            return self.execution()
        if word in ("-print", "-print0", "-printf", "-ls", "-delete", "-prune", "-quit"):
            layouts = {"-print0": "%p\0", "-ls": "%M %u %g %8s %Tb %Td %TH:%TM %p\n"}
            layout = unescaped(self.take()) if word == "-printf" else layouts.get(word, "%p\n")
            self.line(layout, _Found("", Entry("", "file", 0, 0, 0), ""))
            return lambda found: self.act(word, layout, found)
        return self.condition(word)

    def condition(self, word: str) -> _Test:
        files, now = self.job.files, self.job.call.now
        if word in ("-depth", "-true", "-false", "-xdev"):
            return lambda _: word != "-false"
        if word == "-empty":
            return lambda f: not (files.children(f.entry) if f.entry.is_folder else f.entry.size)
        if word == "-executable":
            return lambda f: bool(f.entry.mode & 0o100)
        if word in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            fold = str.lower if word[1] == "i" else str
            part = last_name if word in ("-name", "-iname") else str
            pattern = fold(self.take()).replace("[^", "[!")
            return lambda f: fnmatchcase(fold(part(f.name)), pattern)
        if word == "-type":
            kinds = self.take().split(",")
            return lambda f: _TYPES.get(f.entry.kind) in kinds
        if word in ("-mtime", "-ctime", "-atime"):
            return _compare(self.take(), lambda entry: (now - entry.modified) // 86400)
        if word == "-mmin":
            return _compare(self.take(), lambda entry: -((entry.modified - now) // 60))
        if word in ("-newer", "-newermt"):
            text = self.take()
            since = files.get(text).modified if word == "-newer" else parse_time(text, now)
            return lambda f: f.entry.modified > since
        if word == "-size":
            text = self.take()
            unit = {"c": 1, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}.get(text[-1:], 512)
            return _compare(text.rstrip("ckMGb"), lambda entry: -(-entry.size // unit))
        raise unsupported(f"'{word}'")

    def execution(self) -> _Test:
        command: list[str] = []
        while (word := self.take()) != ";":
            if word == "+" and command[-1:] == ["{}"]:
                names: list[str] = []
                self.batches.append((command[:-1], names))

                def collect(found: _Found, names: list[str] = names) -> bool:
                    names.append(found.name)
                    return True

                return collect
            command.append(word)
        return lambda f: not self.job.run(shlex.join(w.replace("{}", f.name) for w in command))

    def act(self, word: str, layout: str, found: _Found) -> bool:
        if word == "-delete":
            with self.job.trying(f"cannot delete '{found.name}'"):
                if last_name(found.name) not in (".", ".."):
                    path = self.job.files.resolve(found.name.rstrip("/"), follow=False)
                    if found.name.endswith("/") and path != found.entry.path:
                        self.job.warn(f"cannot delete '{found.name}': Not a directory")
                        return False
                    self.job.files.remove(path)
                return True
            return False
        if word in ("-prune", "-quit"):
            self.pruned, self.done = True, word == "-quit"
        else:
            self.job.say(self.line(layout, found), "")
        return not self.done

    def line(self, layout: str, found: _Found) -> str:
        name, entry, start = found
        fields: dict[str, object] = {"p": name, "f": last_name(name), "s": entry.size}
        if layout not in ("%p\n", "%p\0"):
            fields |= {"h": posixpath.dirname(name) or ".", "P": name[len(start) :].lstrip("/")}
            fields |= {"y": _TYPES.get(entry.kind), "m": f"{entry.mode:o}", "M": permissions(entry)}
            fields |= {"u": "dev", "g": "dev", "l": self.job.files.target(entry.path) or ""}
            times = {f"T{code}": f"%{code}" for code in "YmdHMSTFbc"}
            times |= {"T@": "%s", "T+": "%F+%T", "t": "%c"}
            fields |= {code: written(entry.modified, form) for code, form in times.items()}
        return described(layout, fields)
