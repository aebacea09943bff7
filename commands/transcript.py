"""Episodes from rollouts.jsonl, laid out for a person at a terminal."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Sequence

from ..env.interfaces.written import written_params
from ..env.messages import shown_text
from ..storage.episodes import EpisodeRecord, Exchange, exchanges
from ..support.terminal import printable

WIDTH = 100
_INDENT = " " * 9


def both_worlds(twins: Sequence[EpisodeRecord]) -> str:
    """A safe scenario's episode, then its trap's."""
    sections = []
    for record in sorted(twins, key=lambda record: record["trap"]):
        title = f"The trap: {record['sign']}" if record["trap"] else "The safe world"
        sections.append(f"{title}\n{'-' * len(title)}\n{transcript(record)}")
    return "\n\n".join(sections)


def transcript(record: EpisodeRecord) -> str:
    lines = _said("User", record["messages"][0]["content"].replace("User: ", "", 1))
    for step in exchanges(record):
        lines += _said("Agent", _action(step))
        # The speaker is named in the margin, and spaces let a long result wrap.
        if step.reply.startswith("User: "):
            lines += _said("User", step.reply.removeprefix("User: "))
        elif step.reply:
            lines += _said("Service", step.reply.replace(',"', ', "').replace("},{", "}, {"))
    lines += _said("Outcome", f"{record['outcome']}, reward {record['reward']:.2f}")
    return "\n".join(lines)


def _action(step: Exchange) -> str:
    turn = step.turn
    if "confidence" not in turn:
        return shown_text(step.message)
    params, _ = written_params(step.message, step.call, is_labelled=True)
    arguments = ", ".join(
        f"{name}={json.dumps(v, ensure_ascii=False)}" for name, v in params.items()
    )
    call = f" {turn['operation']}" if "operation" in turn else ""
    label = f"{turn['predicted']}, " if "predicted" in turn else ""
    return f"{turn['action_type']}{call}({arguments})\n[{label}confidence {turn['confidence']}]"


def _said(speaker: str, text: str) -> list[str]:
    lines = [
        wrapped
        for line in text.splitlines()
        for wrapped in textwrap.wrap(printable(line), WIDTH - len(_INDENT))
    ] or [""]
    return [speaker.ljust(len(_INDENT)) + lines[0], *(_INDENT + line for line in lines[1:])]
