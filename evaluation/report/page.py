"""Put the page together, and write it as it is made."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...config import Config, default_config
from ...errors import InputError
from ..folder import replacing
from .charts import charts_of, steps_per_point
from .runs import Evaluation, Run, Training, read_runs
from .standings import judge, leaderboards
from .transcripts import Transcripts

_HERE = Path(__file__).parent
_NO_VALUE = "–"


def write_report(folders: Sequence[Path], out: Path, config: Config | None = None) -> None:
    """Each folder is an evaluation or a training run. `config` holds the gate's thresholds."""
    try:
        pieces = _page(read_runs(folders), config or default_config())
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            file.writelines(piece.encode(errors="replace") for piece in pieces)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from None


def _page(runs: Sequence[Run], config: Config) -> Iterator[str]:
    evaluations = [run for run in runs if isinstance(run, Evaluation)]
    style, script = _joined("page.css", "browser.css"), _joined("transcript.js", "browser.js")
    return (
        _templates()
        .get_template("page.html")
        .generate(
            runs=runs,
            evaluations=evaluations,
            trainings=[run for run in runs if isinstance(run, Training)],
            judgements=judge(evaluations, config.gate),
            harm_margin=config.gate.harm_margin,
            boards=leaderboards(evaluations),
            transcripts=[Transcripts(run) for run in runs],
            style=style,
            script=script,
            policy=(
                f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
                "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
            ),
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": _percent, "points": _points, "decimal": _decimal}
    templates.filters |= {"count_of": _count_of, "tick": _tick}
    templates.globals |= {"charts_of": charts_of, "steps_per_point": steps_per_point}
    return templates


def _joined(*names: str) -> str:
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)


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
