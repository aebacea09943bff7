"""Episodes from rollouts.jsonl, laid out for a person at a terminal."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Sequence

from ..storage.episodes import EpisodeRecord, TurnRecord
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
    lines = []
    speaker = "User"
    turns = iter(record["turns"])
    for message in record["messages"]:
        if message["role"] == "assistant":
            turn = next(turns)
            lines += _said("Agent", _action(message["content"], turn))
            speaker = "User" if turn["action_type"].endswith("_user") else "Service"
        else:
            text = message["content"]
            # The speaker is named in the margin, and spaces let a long result wrap.
            text = (
                text.replace("User: ", "", 1)
                if speaker == "User"
                else text.replace(',"', ', "').replace("},{", "}, {")
            )
            lines += _said(speaker, text)
    lines += _said("Outcome", f"{record['outcome']}, reward {record['reward']:.2f}")
    return "\n".join(lines)


def _action(text: str, turn: TurnRecord) -> str:
    try:
        params = json.loads(text).get("params") or {}
    except (ValueError, AttributeError):
        return text
    if turn["action_type"] == "invalid":
        return text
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
