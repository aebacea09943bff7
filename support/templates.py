"""HTML templates, in which every value is escaped and a missing one is an error."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2


def html_templates(*folders: Path, **filters: Callable[..., Any]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= filters
    return templates
