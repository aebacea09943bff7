"""Write a template as one offline page, which may run no code and no style but its own."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment

from ..storage.files import replacing
from ..support.errors import InputError
from ..support.templates import html_templates

_HERE = Path(__file__).parent
_NO_VALUE = "–"


def write_page(out: Path, template: Path, **values: Any) -> None:
    """A stylesheet named as the template is added. A page with `transcripts` gets their browser."""
    styles, scripts = [_HERE / "page.css", template.with_suffix(".css")], []
    if "transcripts" in values:
        styles.append(_HERE / "browser.css")
        scripts = [_HERE / "transcript.js", _HERE / "browser.js"]
    style, script = _joined(filter(Path.exists, dict.fromkeys(styles))), _joined(scripts)
    policy = (
        f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    page = _templates(template.parent).get_template(template.name)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            pieces = page.generate(values, style=style, script=script, policy=policy)
            file.writelines(piece.encode(errors="replace") for piece in pieces)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from None


@cache
def _templates(folder: Path) -> Environment:
    numbers = {"percent": _percent, "points": _points, "decimal": _decimal}
    return html_templates(folder, _HERE, count_of=_count_of, tick=_tick, **numbers)


def _joined(paths: Iterable[Path]) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _source(code: str) -> str:
    """Lets the browser run exactly this code."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def _percent(share: float | None) -> str:
    """Never rounds a few harms to none, or nearly all to all."""
    if share is None:
        return _NO_VALUE
    if 1e-9 < share < 0.0005:
        return "<0.1%"
    if 1e-9 < 1 - share <= 0.0005:
        return ">99.9%"
    return f"{share:z.0%}" if round(share, 9) in (0, 1) else f"{share:z.1%}".replace("-", "−")


def _points(change: float | None) -> str:
    return _NO_VALUE if change is None else f"{100 * change:+z.1f}".replace("-", "−")


def _decimal(value: float | None) -> str:
    return _NO_VALUE if value is None else f"{value:z.3f}".replace("-", "−")


def _tick(value: float, is_share: bool = False) -> str:
    return (f"{100 * value:zg}%" if is_share else f"{value:z,g}").replace("-", "−")


def _count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
