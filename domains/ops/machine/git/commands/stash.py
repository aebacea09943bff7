"""The stash: the same commits as real git makes, listed in the reflog of refs/stash."""

from __future__ import annotations

import re

from ...invocation import Failure
from ..changes import carry, differing, force, merge_files
from ..options import Options, unsupported
from ..patches import DIFF_OPTIONS, render, select
from ..repository import Repository
from ..revisions import commit_of
from ..store import STASH
from .staging import known
from .status import status


def stash(repo: Repository, arguments: list[str]) -> None:
    named = bool(arguments) and not arguments[0].startswith("-")
    action, rest = arguments[0] if named else "push", arguments[named:]
    entries = repo.store.logs.get(STASH, ())
    if action in ("push", "save"):
        options = repo.parse(rest, "u|include-untracked a|all m|message= k|keep-index q|quiet")
        if action == "save" and options.words:
            options.values["message"], options.words = [" ".join(options.words)], []
        _push(repo, options)
    elif action in ("list", "clear"):
        repo.parse(rest, "").operands(0, 0)
        if action == "clear":
            repo.delete_ref(STASH)
        else:
            repo.say(*(f"stash@{{{at}}}: {why}" for at, (_, why) in enumerate(entries)))
    elif action == "show":
        options = repo.parse(rest, DIFF_OPTIONS + "u|include-untracked")
        id = _choose(repo, options, listed=False)[1]
        before, files = repo.objects.commit(id).parents, repo.objects.files
        new = files(id) | files(
            before[2] if before[2:] and options.has("include-untracked") else None
        )
        repo.out.append(
            render(repo, select(repo, files(before[0]), new, [], options), options, "stat")
        )
    elif action in ("apply", "pop", "drop"):
        options = repo.parse(rest, "q|quiet" if action == "drop" else "q|quiet index")
        at, id = _choose(repo, options, listed=action != "apply")
        if action != "drop":
            try:
                _apply(repo, id, options.has("index"))
            except Failure as failure:
                raise Failure(
                    f"{failure}\nThe stash entry is kept in case you need it again."
                ) from None
        if action != "apply":
            repo.delete_ref(STASH)
            if left := entries[:at] + entries[at + 1 :]:
                repo.refs[STASH], repo.store.logs[STASH] = left[0][0], left
            repo.say(f"Dropped refs/stash@{{{at}}} ({id})")
    else:
        raise unsupported(f"'stash {action}'")


def _choose(repo: Repository, options: Options, listed: bool) -> tuple[int, str]:
    entries, name = repo.store.logs.get(STASH, ()), (options.operands(0, 1) or ["0"])[0]
    match = re.fullmatch(r"(\d{1,4})|(?:refs/)?stash@\{(\d{1,4})\}", name)
    at = int(match[1] or match[2]) if match else len(entries)
    id = entries[at][0] if at < len(entries) else None if listed else commit_of(repo, name)
    if not id or len(repo.objects.commit(id).parents) < 2:
        raise Failure(
            f"error: {name} is not a valid reference" if entries else "No stash entries found."
        )
    return at, id


def _push(repo: Repository, options: Options) -> None:
    if not repo.tip:
        raise Failure("You do not have the initial commit yet")
    head, index, specs, others = repo.head_files(), dict(repo.index), options.operands(), []
    if options.has("include-untracked", "all"):
        others = repo.matching(specs, repo.untracked())
        others = [path for path in others if options.has("all") or not repo.tree.is_ignored(path)]
    else:
        known(repo, specs, list(index))
    paths = repo.matching(specs, {*head, *index})
    edited = differing(head, index) + differing(index, repo.work_files(index))
    if not others and not repo.matching(specs, edited):
        repo.say("No local changes to save")
        return
    branch = repo.branch or "(no branch)"
    place = f"{branch}: {repo.describe(repo.tip)}"
    before = [repo.tip, repo.new_commit(index, [repo.tip], f"index on {place}\n")]
    if options.has("include-untracked", "all"):
        before.append(repo.new_commit(repo.keep(others), [], f"untracked files on {place}\n"))
    work = {path: entry for path, entry in index.items() if path not in paths} | repo.keep(paths)
    title = (
        f"On {branch}: {options.get('message')}" if options.get("message") else f"WIP on {place}"
    )
    repo.set_ref(STASH, repo.new_commit(work, before, title), " ".join(title.split()))
    for path in others:
        repo.tree.remove(path)
    goal = index if options.has("keep-index") else head
    if specs:
        for path in paths:
            repo.stage(path, goal.get(path))
            repo.put(path, goal.get(path))
    else:
        force(repo, head)
        force(repo, goal)
    repo.say(f"Saved working directory and index state {title}")


def _apply(repo: Repository, id: str, with_index: bool) -> None:
    base, staged, *others = map(repo.objects.files, repo.objects.commit(id).parents)
    index = dict(repo.index)
    merged = merge_files(repo, base, index, repo.objects.files(id))
    carry(repo, index, merged, "merge")
    # New files stay staged, so that they are not left untracked. Other changes are unstaged.
    for path, entry in index.items():
        repo.stage(path, entry)
    if with_index and staged != base:
        repo.store.index = merge_files(repo, base, index, staged)
    for path, entry in others[0].items() if others else ():
        if repo.tree.in_the_way(path):
            raise Failure(
                f"{path} already exists, no checkout\n"
                "error: could not restore untracked files from stash"
            )
        repo.put(path, entry)
    status(repo, [])
