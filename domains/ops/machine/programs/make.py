"""A small make: variables, plain rules, and recipes that run in the shell."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..invocation import Failure
from .job import Job, program, unsupported

MAX_WORK = 1_000_000  # characters read or expanded
_ASSIGNMENT = re.compile(r"(export\s+)?([\w.-]+)\s*(:{0,2}=|\?=|\+=)\s*(.*)")


@dataclass
class _Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


@program(
    "n,dry-run,just-print,recon f,file= C,directory= s,silent B,always-make no-print-directory"
)
def make(job: Job) -> None:
    if job.has("C"):
        job.files.cwd = job.files.get(job.flags["C"] + "/").path
    if "n" in job.call.env.get("MAKEFLAGS", ""):
        job.flags["n"] = ""
    names = job.values("f") or [n for n in ("makefile", "Makefile") if job.files.find(n)][:1]
    if not names:
        raise Failure("*** No targets specified and no makefile found.  Stop.", 2)
    build = _Build(job)
    for name in names:
        build.read(name, 0)
    first = build.variables.get(".DEFAULT_GOAL", "").split()
    first += [name for name in build.rules if not name.startswith(".")]
    for goal in [word for word in job.operands if "=" not in word] or first[:1]:
        before = build.lines_run
        build.update(goal, ())
        if build.lines_run == before and not job.has("s"):
            job.say(f"make: Nothing to be done for '{goal}'.")


class _Build:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.fixed = dict(word.split("=", 1) for word in job.operands if "=" in word)
        self.variables = {"MAKE": "make", "RM": "rm -f", "CURDIR": job.files.cwd}
        self.variables |= {**job.call.env, **self.fixed}
        self.exported = {*job.call.env, *self.fixed}
        self.export_all = False
        self.rules: dict[str, _Rule] = {}
        self.rebuilt: dict[str, bool] = {}
        self.lines_run = self.work = 0

    def spend(self, amount: int, depth: int) -> None:
        self.work += amount + 10
        if self.work > MAX_WORK or depth > 40:
            raise Failure("*** The makefile refers to itself, or is too large.  Stop.", 2)

    def read(self, name: str, depth: int) -> None:
        if not self.job.files.find(name):
            raise Failure(f"{name}: No such file or directory", 2)
        text = self.job.files.read(name).decode(errors="replace")
        self.spend(len(text), depth)
        current: list[str] | None = None
        targets: list[str] = []
        for line in re.split(r"(?<!\\)\n", text):
            if line.startswith("\t") and current is not None:
                current.append(line[1:].replace("\\\n\t", "\\\n"))
                for target in targets:
                    self.rules[target].recipe = current
                continue
            line = re.sub(r"\\\n\s*", " ", line).partition("#")[0].strip()
            word, _, rest = line.partition(" ")
            if assignment := _ASSIGNMENT.fullmatch(line):
                self.assign(*assignment.groups(""))
            elif word == "export":
                self.exported.update(rest.split())
                self.export_all |= not rest
            elif word in ("include", "-include"):
                for other in self.expand(rest).split():
                    if word == "include" or self.job.files.find(other):
                        self.read(other, depth + 1)
            elif line:
                head, semicolon, command = line.partition(";")
                left, colon, right = self.expand(head).partition(":")
                if not colon or re.search("[%=:|]|^.ONESHELL", left + right):
                    raise unsupported(f"{name}: the line '{line}'")
                targets, current = left.split(), [command] if semicolon else []
                for target in targets:
                    rule = self.rules.setdefault(target, _Rule())
                    rule.needs += right.split()
                    rule.recipe = current or rule.recipe

    def assign(self, export: str, name: str, how: str, value: str) -> None:
        if export:
            self.exported.add(name)
        if name in self.fixed or (how == "?=" and name in self.variables):
            return
        if how.startswith(":"):
            value = self.expand(value).replace("$", "$$")
        elif how == "+=":
            value = f"{self.variables.get(name, '')} {value}".lstrip()
        self.variables[name] = value

    def expand(self, text: str, depth: int = 0) -> str:
        done = ""
        while "$" in text[:-1]:
            before, _, text = text.partition("$")
            end, level = 0, 0
            for end, letter in enumerate(text):  # noqa: B007
                level += (letter in "({") - (letter in ")}")
                if level <= 0:
                    break
            self.spend(end, depth)
            name = self.expand(text[1:end], depth + 1) if end else text[0]
            value = "$" if name == "$" else self.value(name, depth + 1)
            self.spend(len(value), depth)
            done, text = done + before + value, text[end + 1 :]
        return done + text

    def value(self, name: str, depth: int) -> str:
        function, space, argument = name.partition(" ")
        if function in ("shell", "wildcard") and space:
            if function == "wildcard":
                argument = f"ls -d {argument} 2>/dev/null"
            ended = self.job.call.shell(argument, self.job.files.cwd, self.job.call.env)
            self.job.errors.append(ended.stderr)
            return ended.stdout.strip().replace("\n", " ")
        if space or ":" in name:
            raise unsupported(f"$({name})")
        return self.expand(self.variables.get(name, ""), depth)

    def update(self, target: str, above: tuple[str, ...]) -> bool:
        """Bring a target up to date. True if it was not."""
        if target in self.rebuilt or target in above:
            return self.rebuilt.get(target, False)
        self.spend(0, len(above))
        files, rule = self.job.files, self.rules.get(target)
        phony = target in self.rules.get(".PHONY", _Rule()).needs
        if not rule:
            if not files.find(target) and not phony:
                raise Failure(f"*** No rule to make target '{target}'.  Stop.", 2)
            return phony
        changed = [self.update(need, (*above, target)) for need in rule.needs]
        entry = files.find(target)
        times = [found.modified for found in map(files.find, rule.needs) if found]
        stale = not entry or max(times, default=entry.modified) > entry.modified
        self.rebuilt[target] = stale or phony or any(changed) or self.job.has("B")
        if self.rebuilt[target]:
            self.variables |= {"@": target, "<": "".join(rule.needs[:1]), "^": " ".join(rule.needs)}
            for line, command in [(line, self.expand(line)) for line in rule.recipe]:
                self.perform(target, command, "$(MAKE)" in line)
        return self.rebuilt[target]

    def perform(self, target: str, line: str, recursive: bool) -> None:
        job, command = self.job, line.lstrip("@-+ \t")
        marks = line[: len(line) - len(command)]
        self.lines_run += 1
        if command and (job.has("n") or not ("@" in marks or job.has("s"))):
            job.say(command)
        if job.has("n") and not recursive and "+" not in marks:
            return
        env = {
            name: value if value == job.call.env.get(name) else self.expand(value)
            for name, value in self.variables.items()
            if name.isidentifier() and (self.export_all or name in self.exported)
        }
        if status := job.run(command, env | ({"MAKEFLAGS": "n"} if job.has("n") else {})):
            if "-" not in marks:
                raise Failure(f"*** [{target}] Error {status}", 2)
            job.warn(f"[{target}] Error {status} (ignored)", 0)
