"""Read a command's options. One that is not listed is refused, never ignored."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache

from ..invocation import Failure


def fatal(message: str) -> Failure:
    return Failure(f"fatal: {message}", 128)


def unsupported(what: str) -> Failure:
    return Failure(f"git: {what} is not supported here; nothing was changed", 129)


@dataclass
class Options:
    values: dict[str, list[str]] = field(default_factory=dict)
    words: list[str] = field(default_factory=list)
    paths: list[str] | None = None  # what follows "--"

    def has(self, *names: str) -> bool:
        return any(name in self.values for name in names)

    def get(self, name: str, default: str = "") -> str:
        return self.values.get(name, [default])[-1]

    def all(self, name: str) -> list[str]:
        return self.values.get(name, [])

    def number(self, name: str, default: int) -> int:
        text = self.get(name, str(default))
        if not text.isdecimal() or len(text) > 12:
            raise fatal(f"'{text}': not an integer")
        return int(text)

    def operands(self, least: int = 0, most: int | None = None) -> list[str]:
        words = self.words + (self.paths or [])
        if len(words) < least:
            raise fatal("too few arguments")
        if most is not None and len(words) > most:
            raise unsupported(f"the argument '{words[most]}'")
        return words


@cache
def _table(spec: str) -> dict[str, tuple[str, str]]:
    table = {}
    for option in spec.split():
        names = option.rstrip("=?").split("|")
        for name in names:
            table[("-" if len(name) == 1 else "--") + name] = names[-1], option[-1]
    return table


def parse(arguments: list[str], spec: str) -> Options:
    """In a spec, `m|message=` needs a value and `u?` may have one. Ask by the last name."""
    table, options, rest = _table(spec), Options(), arguments[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            options.paths = rest[::-1]
            break
        if word == "-" or not word.startswith("-"):
            options.words.append(word)
            continue
        if word[1:].isdecimal() and "--max-count" in table:
            word = f"--max-count={word[1:]}"
        long = word.startswith("--")
        flag, attached, value = word.partition("=") if long else (word[:2], word[2:], word[2:])
        if flag not in table:
            raise unsupported(f"the option '{flag}'")
        name, kind = table[flag]
        if kind == "=" and not attached:
            if not rest:
                raise Failure(f"error: option `{name}' requires a value", 129)
            value = rest.pop()
        elif kind not in "=?" and attached:
            if long or value.startswith("-"):
                raise Failure(f"error: option `{name}' takes no value", 129)
            rest.append(f"-{value}")
            value = ""
        options.values.setdefault(name, []).append(value)
    return options
