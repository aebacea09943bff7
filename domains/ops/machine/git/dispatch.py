"""Run one git command: its changes are saved unless it fails with a `Failure`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..invocation import Exit, Failure, Invocation
from .commands import (
    branches,
    checkout,
    fetching,
    log,
    merging,
    plumbing,
    pushing,
    staging,
    stash,
    status,
)
from .config import normal_key
from .options import fatal, unsupported
from .repository import Repository
from .worktree import read

Command = Callable[[Repository, list[str]], int | None]

_ANYWHERE: list[Command] = [plumbing.init, plumbing.config, fetching.clone, fetching.ls_remote]
_INSIDE: list[Command] = [
    *(branches.branch, branches.tag, stash.stash, pushing.push),
    *(checkout.checkout, checkout.switch, checkout.restore, checkout.reset),
    *(fetching.fetch, fetching.pull, fetching.remote),
    *(log.log, log.show, log.diff, log.reflog, log.blame),
    *(merging.merge, merging.rebase, merging.cherry_pick, merging.revert, merging.cherry),
    *(plumbing.gc, plumbing.rev_parse, plumbing.rev_list, plumbing.merge_base),
    *(plumbing.ls_tree, plumbing.cat_file, plumbing.for_each_ref),
    *(staging.add, staging.rm, staging.mv, staging.clean, staging.commit),
    *(status.status, status.ls_files, status.check_ignore, status.grep),
]
_COMMANDS = {command.__name__.replace("_", "-"): command for command in _ANYWHERE + _INSIDE}
_USAGE = f"usage: git [-C <path>] <command> [<args>]\n\nCommands: {', '.join(sorted(_COMMANDS))}\n"


def git(call: Invocation) -> Exit:
    try:
        return _run(call)
    except Failure as failure:
        return Exit("", f"{failure}\n", failure.status)


def _run(call: Invocation) -> Exit:
    words, overrides = list(call.arguments), {}
    while words and words[0] in ("-C", "-c", "--no-pager", "-P"):
        flag = words.pop(0)
        if flag == "-C" and words:
            call = replace(call, cwd=call.path(words.pop(0)))
            if not call.fs.exists(call.cwd) or read(call.fs, call.cwd) is not None:
                raise fatal(f"cannot change to '{call.cwd}': No such file or directory")
        elif flag == "-c" and words:
            key, _, value = words.pop(0).partition("=")
            overrides[normal_key(key)] = value
    name, *arguments = words or ["help"]
    if name in ("help", "--help", "-h"):
        return Exit(_USAGE, "", int(not words))
    if name in ("version", "--version"):
        return Exit("git version 2.39.5\n")
    if name not in _COMMANDS:
        raise unsupported(f"'{name}'")
    for variable in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        if variable in call.env:
            raise unsupported(variable)
    repo, command = Repository(call, overrides), _COMMANDS[name]
    if command in (*_INSIDE, fetching.ls_remote) and not repo.find() and command in _INSIDE:
        raise fatal("not a git repository (or any of the parent directories): .git")
    try:
        code = command(repo, arguments) or 0
    except RuntimeError as error:
        if type(error) is not RuntimeError:  # the virtual files raise exactly this
            raise
        raise fatal(str(error)) from None
    if repo.root:
        repo.save()
    if repo.quiet:
        return Exit(
            "".join(repo.out) * (command is plumbing.rev_parse),
            "".join(repo.err) * bool(code),
            code,
        )
    return Exit("".join(repo.out), "".join(repo.err), code)
