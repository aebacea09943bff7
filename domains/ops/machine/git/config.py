"""Git's settings files, as a flat mapping such as remote.origin.url to its value."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..invocation import Failure
from .objects import text
from .options import fatal

_SECTION = re.compile(r'\[([\w.-]+)(?: +"(.*)")?\]')
_SETTING = re.compile(r'([A-Za-z][\w-]*)\s*(?:=((?:"(?:\\.|[^"\\])*"|[^"#;])*))?(?:[#;].*)?')


def normal_key(key: str) -> str:
    if not (match := re.fullmatch(r"([\w-]+)(\..*)?(\.[A-Za-z][\w-]*)", key)):
        raise Failure(f"error: invalid key: {key}")
    return match[1].lower() + (match[2] or "") + match[3].lower()


def read_config(data: bytes | None) -> dict[str, str]:
    settings, section = {}, ""
    for number, line in enumerate(map(str.strip, text(data or b"").split("\n")), 1):
        if match := _SECTION.match(line):
            section = match[1].lower() + (f".{match[2]}" if match[2] else "")
        elif section and (match := _SETTING.fullmatch(line)):
            value = "true" if match[2] is None else match[2].strip()
            settings[f"{section}.{match[1].lower()}"] = re.sub(r'\\(.)|"', _unescape, value)
        elif line and line[0] not in "#;":
            raise fatal(f"bad config line {number}")
    return settings


def _unescape(match: re.Match[str]) -> str:
    return "\n" if match[1] == "n" else match[1] or ""


def write_config(settings: Mapping[str, str]) -> bytes:
    sections: dict[str, str] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        kind, _, which = section.partition(".")
        title = f'[{kind} "{which}"]\n' if which else f"[{kind}]\n"
        if re.search(r'["#;\\\n]|^\s|\s$', value):
            value = '"{}"'.format(re.sub(r'(["\\])', r"\\\1", value).replace("\n", "\\n"))
        sections[title] = sections.get(title, title) + f"\t{name} = {value}\n"
    return "".join(sections.values()).encode()
