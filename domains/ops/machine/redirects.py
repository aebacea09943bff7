"""Make `sort f > f` empty the file, as it does in bash.

Bash opens a redirect before the command runs, and bashkit after it. So where a pipeline names the
file that it writes, the first mention gets a substitution that empties the file and prints nothing.
"""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |<<<
    |<<-?[ \t]*(?P<marker>[^\s;&|<>()]+)
    |(?P<arithmetic>\$?\(\([^\n]{0,200}?\)\))
    |(?P<end>&&|\|\||[;\n()]|&(?!>))
    |\d?>>|\d?>&|(?P<write>1?>\|?)|\d>|[<|&]
    |(?P<word>(?:[^\s;&|<>()'"`\\]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`)++)""",
    re.VERBOSE | re.DOTALL,
)


def truncate_first(script: str) -> str:
    if ">" not in script:
        return script
    mentions: dict[str, int] = {}
    insertions: dict[int, str] = {}
    markers: list[str] = []
    position, previous, testing = 0, None, False
    while token := _TOKEN.search(script, position):
        position, text = token.end(), token[0]
        if token.lastgroup == "marker":
            markers.append(re.sub(r"""['"\\]""", "", token["marker"]))
        elif token.lastgroup == "end":
            mentions.clear()
            while text == "\n" and markers:  # the text of a here-document is not a command
                last = re.compile(rf"^\t*{re.escape(markers.pop(0))}$", re.MULTILINE)
                found = last.search(script, position)
                position = found.end() if found else len(script)
        elif token.lastgroup == "word":
            testing = text == "[[" or (testing and text != "]]")
            name = text.strip("\"'").removeprefix("./")
            if previous != "write":
                if mentions:
                    mentions.setdefault(name, token.start())
                mentions[""] = 0  # the first word is the command
            elif name and name in mentions and not testing and not name.startswith("/dev/"):
                insertions[mentions[name]] = f'"$(: > {text})"'
        previous = token.lastgroup
    for start in sorted(insertions, reverse=True):
        # A tilde is only expanded at the start of a word.
        rest = re.sub(r"^~(?=/)", '"$HOME"', script[start:])
        script = script[:start] + insertions[start] + rest
    return script
