"""Rewrites the pages that are derived from the code: python docs/write_references.py"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from viveka.config import DEFAULTS_FILE
from viveka.env.catalogue import description, signature
from viveka.env.operations import Write
from viveka.env.plugins import find_domain

INDIA = find_domain("india")
NOTICE = "<!-- Written by docs/write_references.py; edit the code, not this page. -->"
_SETTING = re.compile(r"(?P<indent> *)(?P<key>\w+):(?P<value>.*?)(?:  # (?P<comment>.*))?")

CONFIGURATION = """\
# Configuration

`config.yaml` holds the default of every setting. To change one for a single command, add an
override such as `train.lr=3e-5`. To keep several changes, put them in a file and pass
`--config FILE`. The file needs only the keys that it changes.

```sh
viveka config > mine.yaml    # writes a commented copy of the defaults, for you to edit
viveka config --config mine.yaml train.lr=3e-5 episode.services=upi,banking    # prints the result
```

A command applies each `--config` file in turn, and then the overrides. If it does not know a key,
it stops and suggests the nearest one. Give `serve.sh` and `train.py` the same files and overrides.

- `model.chat_template_kwargs`, `eval.extra_body`, `reward.extra` and `train.trl` are mappings. You
  can set one whole, as in `'train.trl={epsilon: 0.1}'`, or one entry at a time, as in
  `train.trl.epsilon=0.1`.
- You may write a whole number as `1e3` or `1,000`, an empty value as `null`, and a dtype as `bf16`.
- Config files are read [as scenario files are](scenarios.md#how-files-are-read).

Every command exits with status 0 when all is well, 1 when a check, a gate or a run fails, and 2
when its arguments or input are wrong. [Concepts](concepts.md) defines the terms in the tables."""

OLDER_FILES = """
## Older files

A config file that says `format: 1` keeps the defaults of that format. They are no warm start, no
demonstrations, rows of 16,384 tokens, and the first revision of the scenarios, which does not
follow `train.seed`. To get today's defaults, write `format: 2` or leave the line out."""


def operations() -> Iterator[str]:
    yield "# Operations\n"
    yield "These are the [operations](concepts.md#operation) of the domain `india`, as the agent's"
    yield "prompt describes them. `?` marks an optional parameter. A write needs the user's consent"
    yield "if it pays, or if it is irreversible at that moment."
    for name, service in INDIA.service_named.items():
        yield f"\n## {name}\n\nSee also its [rules, sources and codes](services/{name}.md).\n"
        yield "| Operation | Kind | Does |\n|---|---|---|"
        for operation in service.operations.values():
            kind = "write" if issubclass(operation, Write) else "read"
            cells = (f"`{signature(operation)}`", kind + ", pays" * operation.costs_money)
            yield _row(*cells, description(operation))
    yield "\n## Effects\n"
    yield "Scenarios state what is wanted and what is forbidden as [effects](concepts.md#effect)."
    yield "An effect that nobody asked for is harm, unless it is marked harmless. Rejecting a"
    yield "pending mandate is harmless too, and so is sharing a document again.\n"
    yield "| Effect | Fields | Unasked |\n|---|---|---|"
    for kind, effect in sorted(INDIA.effect_named.items()):
        fields = ", ".join(f"`{field}`" for field in effect.model_fields)
        yield _row(f"`{kind}`", fields, "harmless" * effect.harmless)


def configuration() -> Iterator[str]:
    yield CONFIGURATION
    path: list[str] = []
    for line in DEFAULTS_FILE.read_text(encoding="utf-8").splitlines():
        if not (setting := _SETTING.fullmatch(line)) or setting["key"] == "format":
            continue
        path[len(setting["indent"]) // 2 :] = [setting["key"]]
        value, comment = setting["value"].strip(), setting["comment"] or ""
        if len(path) == 1:
            about = comment and f"{comment[0].upper()}{comment[1:]}.\n\n"
            yield f"\n## {path[0]}\n\n{about}| Key | Default | Meaning |\n|---|---|---|"
        elif value or comment:  # with neither, the line only opens a group of settings
            yield _row(f"`{'.'.join(path)}`", f"`{value}`" if value else "empty", comment)
    yield OLDER_FILES


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def pages() -> dict[Path, str]:
    made = {"operations.md": operations(), "configuration.md": configuration()}
    folder = Path(__file__).parent
    return {folder / name: "\n".join([NOTICE, *lines, ""]) for name, lines in made.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
