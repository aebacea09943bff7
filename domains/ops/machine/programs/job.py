"""What every program needs: its options, its files, and somewhere to print."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..invocation import Exit, Failure, Invocation, Program
from .files import FileError, Files

MAX_PRINTED = 2_000_000  # characters


class Job:
    def __init__(self, call: Invocation) -> None:
        self.call, self.files = call, Files(call)
        self.given: list[tuple[str, str]] = []
        self.flags: dict[str, str] = {}
        self.operands: list[str] = []
        self.out: list[str] = []
        self.errors: list[str] = []
        self.status = self.printed = 0
        self.answers = iter(call.stdin.splitlines())

    def parse(self, spec: str) -> None:
        """Read options. In `spec`, "r,R,recursive" are one; "=" takes a value, and "?" may."""
        known: dict[str, tuple[str, str]] = {}
        for option in spec.split():
            names = option.rstrip("=?").split(",")
            known |= dict.fromkeys(names, (names[0], option[-1]))
        words = iter(self.call.arguments)
        for word in words:
            if word == "--":
                self.operands += words
            elif word == "-" or not word.startswith("-"):
                self.operands.append(word)
            else:
                long, rest = word.startswith("--"), word[1:]
                while rest:
                    name, _, rest = rest[1:].partition("=") if long else (rest[0], "", rest[1:])
                    key, takes = known.get(name, ("", ""))
                    if not key or (long and rest and takes not in "=?"):
                        raise unsupported(f"option '{word if long else '-' + name}'")
                    value: str | None = ""
                    if takes == "=" or long:
                        empty = takes != "=" or (long and "=" in word)
                        value, rest = rest or ("" if empty else next(words, None)), ""
                    if value is None:
                        raise Failure(f"option requires an argument -- '{name}'")
                    self.given.append((key, value))
        self.flags = dict(self.given)

    def has(self, *keys: str) -> bool:
        return any(key in self.flags for key in keys)

    def values(self, key: str) -> list[str]:
        return [value for name, value in self.given if name == key]

    def last(self, *keys: str) -> str | None:
        """Which of some options that override each other came last."""
        return next((key for key, _ in reversed(self.given) if key in keys), None)

    def need(self, count: int = 1) -> list[str]:
        if len(self.operands) < count:
            raise Failure("missing operand")
        return self.operands

    def say(self, text: str, end: str = "\n") -> None:
        self.printed += len(text) + len(end)
        if self.printed > MAX_PRINTED:
            raise Failure("resource limit exceeded: too much output")
        self.out.append(text + end)

    def warn(self, text: str, status: int = 1) -> None:
        self.errors.append(f"{self.call.name}: {text}\n")
        self.status = status or self.status

    def ask(self, question: str) -> bool:
        self.errors.append(f"{self.call.name}: {question}? \n")
        return next(self.answers, "").lower().startswith("y")

    def run(self, script: str, env: dict[str, str] | None = None) -> int:
        ended = self.call.shell(script, self.files.cwd, {**self.call.env, **(env or {})})
        self.say(ended.stdout, "")
        self.errors.append(ended.stderr)
        return ended.status

    @contextmanager
    def trying(self, what: str, status: int = 1) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            self.warn(f"{what}: {error}", status)


def unsupported(what: str) -> Failure:
    return Failure(f"{what} is not supported here", 2)


def number(text: str, base: int = 10) -> int:
    if not re.fullmatch(r"[+-]?[0-7]{1,12}" if base == 8 else r"[+-]?[0-9]{1,12}", text):
        raise Failure(f"invalid number '{text}'")
    return int(text, base)


def program(spec: str | None = None) -> Callable[[Callable[[Job], None]], Program]:
    """Make a program of a function. Without a `spec`, it reads its own arguments."""

    def wrap(work: Callable[[Job], None]) -> Program:
        def run(call: Invocation) -> Exit:
            job = Job(call)
            try:
                if spec is not None:
                    job.parse(spec)
                work(job)
            except Failure as failure:
                job.warn(str(failure), failure.status)
            return Exit("".join(job.out), "".join(job.errors), job.status)

        return run

    return wrap
