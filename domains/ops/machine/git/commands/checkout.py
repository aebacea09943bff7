"""The commands that move HEAD or bring files back: checkout, switch, restore and reset."""

from __future__ import annotations

from ...invocation import Failure
from ..changes import carry, compare, force
from ..objects import Files
from ..options import Options, fatal
from ..patches import plural
from ..repository import Repository
from ..revisions import commit_of, ref_of, resolve, revisions_and_paths
from ..store import HEADS, REMOTES, short_name
from .branches import create_branch
from .staging import known
from .status import standing


def _on_a_remote(repo: Repository, name: str) -> str | None:
    found = [ref for ref in repo.store.under(REMOTES) if ref.partition("/")[2] == name]
    return found[0] if len(found) == 1 else None


def _switch(repo: Repository, options: Options, name: str, may_detach: bool) -> None:
    new, old, left = options.get("create") or options.get("force-create"), repo.tip, repo.branch
    if not new and options.has("track"):
        new = name.partition("/")[2]
    elif not new and not commit_of(repo, name) and (remote := _on_a_remote(repo, name)):
        new, name = name, remote
    if new and not old and name == "HEAD":
        repo.store.head = HEADS + new
        repo.warn(f"Switched to a new branch '{new}'")
        return
    ref = HEADS + name if HEADS + name in repo.refs else ref_of(repo, name) or ""
    if not (target := commit_of(repo, ref or name)):
        raise fatal(f"invalid reference: {name}")
    head = ref if ref.startswith(HEADS) and not options.has("detach") else target
    if head == target and not (new or may_detach or options.has("detach")):
        raise fatal(f"a branch is expected, got '{name}'")
    if options.has("force"):
        force(repo, repo.objects.files(target))
    else:
        carry(repo, repo.head_files(), repo.objects.files(target), "checkout")
    if new:
        create_branch(repo, new, name, options.has("force-create"), options)
        head = HEADS + new
    repo.store.head = head
    repo.log("HEAD", target, f"checkout: moving from {left or old} to {repo.branch or name}")
    if not left and (
        lost := repo.objects.ancestors(old) - repo.objects.ancestors(target, *repo.refs.values())
    ):
        repo.warn(
            f"Warning: you are leaving {plural(len(lost), 'commit')} behind, not connected to"
        )
        repo.warn(
            "any of your branches:",
            *(f"  {repo.describe(id)}" for id in repo.objects.newest_first(lost)),
        )
    repo.say(
        *(
            f"{c.letter}\t{c.path}"
            for c in compare(repo.head_files(), repo.work_files(repo.index), False)
        )
    )
    if not repo.branch:
        repo.warn("You are in 'detached HEAD' state.", f"HEAD is now at {repo.describe(target)}")
    elif new:
        repo.warn(f"Switched to a new branch '{new}'")
    else:
        repo.warn(
            f"{'Already on' if left == repo.branch else 'Switched to branch'} '{short_name(head)}'"
        )
        repo.say(*standing(repo))


def checkout(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(
        arguments, "b|create= B|force-create= f|force detach t|track no-track q|quiet"
    )
    words, paths = options.words, options.paths or []
    creating = options.has("create", "force-create", "track", "detach")
    named = bool(words) and bool(
        creating
        or options.paths is not None
        or commit_of(repo, words[0])
        or _on_a_remote(repo, words[0])
    )
    if not (paths := words[named:] + paths):
        _switch(repo, options, words[0] if words else "HEAD", may_detach=True)
        return
    if creating:
        raise fatal("Cannot update paths and switch to a branch at the same time.")
    source = repo.objects.files(resolve(repo, words[0])) if named else repo.index
    chosen = known(repo, paths, list(source))
    count = sum(repo.tree.entry(path) != source[path] for path in chosen)
    _bring(repo, source, chosen, staged=True, worktree=True)
    if options.paths is None:
        repo.warn(f"Updated {plural(count, 'path')} from {words[0] if named else 'the index'}")


def switch(repo: Repository, arguments: list[str]) -> None:
    spec = "c|create= C|force-create= f|discard-changes|force d|detach t|track no-track q|quiet"
    options = repo.parse(arguments, spec)
    words = options.operands(0 if options.has("create", "force-create", "detach") else 1, 1)
    _switch(repo, options, words[0] if words else "HEAD", may_detach=False)


def _bring(repo: Repository, source: Files, paths: list[str], staged: bool, worktree: bool) -> None:
    for path in paths:
        if worktree:
            repo.put(path, source.get(path))
        if staged:
            repo.stage(path, source.get(path))


def restore(repo: Repository, arguments: list[str]) -> None:
    options, source = repo.parse(arguments, "s|source= S|staged W|worktree q|quiet"), repo.index
    staged = options.has("staged")
    if not options.operands():
        raise fatal("you must specify path(s) to restore")
    if staged or options.has("source"):
        source = repo.objects.files(resolve(repo, options.get("source", "HEAD")))
    paths = known(repo, options.operands(), [*source, *repo.index])
    _bring(repo, source, paths, staged, options.has("worktree") or not staged)


def reset(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "soft mixed hard keep q|quiet")
    words, paths = revisions_and_paths(repo, options)
    modes = [mode for mode in ("soft", "mixed", "hard", "keep") if options.has(mode)] or ["mixed"]
    if len(modes) > 1 or len(words) > 1:
        raise fatal("reset takes one mode and one revision")
    mode, name = modes[0], words[0] if words else "HEAD"
    target = resolve(repo, name) if words else repo.tip
    files = repo.objects.files(target)
    if paths and mode != "mixed":
        raise fatal(f"Cannot do {mode} reset with paths.")
    if mode == "hard":
        force(repo, files)
    elif mode == "keep":
        try:
            carry(repo, repo.head_files(), files, "reset")
        except Failure as failure:
            raise Failure(str(failure), 128) from None
    if mode != "soft":
        _bring(repo, files, repo.matching(paths, {*files, *repo.index}), True, False)
    if target and not paths:
        repo.store.before = repo.tip or ""
        repo.advance(target, f"reset: moving to {name}")
    if target and mode == "hard":
        repo.say(f"HEAD is now at {repo.describe(target)}")
    if mode == "mixed" and (left := compare(repo.index, repo.work_files(repo.index), False)):
        repo.say("Unstaged changes after reset:", *(f"{c.letter}\t{c.path}" for c in left))
