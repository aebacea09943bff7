"""The lines of `git log --graph`. They join the commits as git's do, in a simpler layout."""

from __future__ import annotations

from collections.abc import Iterator

from .objects import Objects


def drawn(objects: Objects, entries: dict[str, str]) -> Iterator[str]:
    """`entries` holds each shown commit's text, with children before their parents."""
    lanes: list[str] = []  # the commit that each line leads down to
    for id, entry in entries.items():
        lanes += [id] * (id not in lanes)
        at, (title, *rest) = lanes.index(id), entry.splitlines() or [""]
        parents = _shown_parents(objects, id, entries)
        yield (
            "".join("* " if lane == id else "| " for lane in lanes)
            + "  " * len(parents[1:])
            + title
        )
        yield from ("| " * len(lanes) + line for line in rest)
        lanes[at : at + 1] = parents[:1]
        if not parents and lanes[at:]:
            yield "| " * at + " /" * len(lanes[at:])
        for parent in reversed(parents[1:]):
            lanes.insert(at + 1, parent)
            yield "| " * at + "|" + "\\ " * len(lanes[at + 1 :])
        while twice := next((n for n, lane in enumerate(lanes) if lane in lanes[:n]), 0):
            first = lanes.index(lanes[twice])
            yield "| " * first + "_".join("|" * (twice - first)) + "/ " * len(lanes[twice:])
            del lanes[twice]


def _shown_parents(objects: Objects, id: str, shown: dict[str, str]) -> list[str]:
    """A parent that was filtered out gives way to its nearest ancestor that was not."""
    found = (
        parent
        if parent in shown
        else next(filter(objects.ancestors(parent).__contains__, shown), "")
        for parent in objects.commit(id).parents
    )
    return list(dict.fromkeys(filter(None, found)))
