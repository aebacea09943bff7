"""Refuse what bashkit would answer from the host's clock or randomness.

No program of ours can stand in for these, so they are known by their text. One that is assembled
while the command runs is missed.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from .disk import Machine

# By a word that the script must hold: what is refused, and its pattern.
_VARYING = [
    ("SRANDOM", "$SRANDOM (use $RANDOM)", r"(\$\{?|\(\([^)\n]{0,99}\b)SRANDOM\b"),
    ("SECONDS", "$SECONDS", r"(\$\{?|\(\([^)\n]{0,99}\b)SECONDS\b"),
    ("time -p", "time -p (use time)", r"\btime -p\b"),
    ("/uuid", "the kernel's uuid (use uuidgen)", r"/proc/sys/kernel/random/uuid"),
    ("sort", "sort -R (use shuf)", r"\bsort( +-\S{1,30}){0,9} +(-[a-z]*R|--random-s|--sort[= ]r)"),
    ("printf", "printf's %(...)T (use date)", r"%[-\d.]{0,9}\([^)\n]{0,99}\)T"),
    ("awk", "awk's clock (use date)", r"\b(systime|srand) *\( *\)|\bstrftime\((\"[^\"]*\")?\)"),
    ("jq", "jq's now (use date)", r"\bjq( +-\S{1,30}){0,9} +['\"]?now\b"),
    ("jq", "jq's now (use date)", r"\bjq [^'\n]{0,200}'[^']{0,999}[(|:=,+<>-] *now\b(?! *:)"),
]
_RUN = re.compile(
    r"(?m)(?:^|[;&|(]|\b(?:do|then|(?:ba)?sh(?: -\w+)?|source)\s|\. )"
    r"(?=[ \t]{0,99}([\w./~-]{1,200}))"
)


def refusal(*texts: str) -> str | None:
    for text in texts:
        for word, what, pattern in _VARYING:
            if word in text and re.search(pattern, text):
                return f"bash: {what} is not supported here"
    return None


def scripts(machine: Machine, command: str) -> Iterator[str]:
    """The files that a command seems to run."""
    for typed in set(_RUN.findall(command)):
        node = machine.nodes.get(posixpath.normpath(posixpath.join(machine.cwd, typed)))
        if node and (typed.endswith(".sh") or node.data.startswith(b"#!")):
            yield node.data.decode(errors="replace")
