"""The commands that join histories: merge, rebase, cherry-pick, revert and cherry."""

from __future__ import annotations

from ...invocation import Failure
from ..changes import carry, compare, differing, merge_files, overwritten
from ..objects import Entry, Files
from ..options import Options, fatal, unsupported
from ..patches import render, summarize
from ..repository import Repository
from ..revisions import commit_of, ends, ref_of, resolve
from ..store import REMOTES, TAGS, short_name
from .staging import tidy

_RESUMING = " abort continue skip"


def _refuse_resuming(options: Options, action: str) -> None:
    if options.has(*_RESUMING.split()):
        raise fatal(f"There is no {action} in progress.")


def _require_nothing_staged(repo: Repository, action: str) -> None:
    if staged := differing(repo.head_files(), repo.index):
        raise overwritten(staged, action)


def _named_or_upstream(repo: Repository, options: Options) -> str:
    name = (options.operands(0, 1) or [short_name(repo.upstream(repo.branch))])[0]
    if not name:
        raise Failure("There is no tracking information for the current branch.")
    return name


def merge(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(
        arguments, "ff ff-only no-ff squash m|message= no-edit q|quiet" + _RESUMING
    )
    _refuse_resuming(options, "merge")
    name = _named_or_upstream(repo, options)
    if not (theirs := commit_of(repo, name)):
        raise Failure(f"merge: {name} - not something we can merge")
    ref = ref_of(repo, name) or ""
    kind = "remote-tracking branch" if ref.startswith(REMOTES) else "branch" if ref else "commit"
    join(
        repo,
        theirs,
        f"{'tag' if ref.startswith(TAGS) else kind} '{name}'",
        f"merge {name}",
        options,
    )


def join(repo: Repository, theirs: str, source: str, why: str, options: Options) -> None:
    ours, old, new = repo.tip, repo.head_files(), repo.objects.files(theirs)
    base = repo.objects.merge_base(ours, theirs) if ours else None
    if ours and not base:
        raise fatal("refusing to merge unrelated histories")
    if base == theirs:
        repo.say("Already up to date.")
        return
    if not ours or (base == ours and not options.has("no-ff")):
        repo.say(*[f"Updating {ours[:7]}..{theirs[:7]}"] if ours else [])
        id, how = theirs, "Fast-forward"
    elif options.has("ff-only"):
        raise fatal("Not possible to fast-forward, aborting.")
    else:
        _require_nothing_staged(repo, "merge")
        new = merge_files(repo, repo.objects.files(base), old, new)
        into = "" if repo.branch in ("main", "master") else f" into {repo.branch or 'HEAD'}"
        message = tidy("\n\n".join(options.all("message")) or f"Merge {source}{into}")
        id, how = repo.new_commit(new, [ours, theirs], message), "Merge made by the 'ort' strategy."
    carry(repo, old, new, "merge")
    repo.store.before = ours or ""
    if options.has("squash"):
        how = "Squash commit -- not updating HEAD"
    else:
        repo.advance(id, f"{why}: {how}")
    repo.say(how)
    summarize(repo, old, new, "stat")


def _parent_files(repo: Repository, id: str) -> dict[str, Entry]:
    return repo.objects.files(next(iter(repo.objects.commit(id).parents), None))


def _patch_of(repo: Repository, id: str) -> str:
    """A commit's change without its position, so that a copy of the commit has the same."""
    patch = render(
        repo, compare(_parent_files(repo, id), repo.objects.files(id)), Options(), "patch"
    )
    return "\n".join(line for line in patch.split("\n") if not line.startswith(("@@", "index ")))


def _own_commits(repo: Repository, tip: str, upstream: str) -> dict[str, bool]:
    """The commits of `upstream..tip` but merges, each with whether upstream has a copy."""
    ours, theirs = (
        [id for id in repo.objects.only_in(*pair) if len(repo.objects.commit(id).parents) < 2]
        for pair in ((tip, upstream), (upstream, tip))
    )
    patches = {_patch_of(repo, id) for id in theirs} - {""}
    return {id: _patch_of(repo, id) in patches for id in ours}


def cherry(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "v")
    upstream, tip, *_ = *(options.operands(0, 2) or ["@{u}"]), "HEAD"
    for id, copied in _own_commits(repo, resolve(repo, tip), resolve(repo, upstream)).items():
        repo.say(
            f"{'-' if copied else '+'} {id}"
            + f" {repo.objects.commit(id).subject}" * options.has("v")
        )


def require_clean(repo: Repository, action: str) -> None:
    if repo.work_files(repo.index) != repo.index:
        problem = "You have unstaged changes"
    elif repo.index != repo.head_files():
        problem = "Your index contains uncommitted changes"
    else:
        return
    raise Failure(f"error: cannot {action}: {problem}.\nerror: Please commit or stash them.")


def rebase(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "q|quiet" + _RESUMING)
    _refuse_resuming(options, "rebase")
    onto = resolve(repo, _named_or_upstream(repo, options))
    require_clean(repo, "rebase")
    replay(repo, onto, "" if options.operands() else repo.upstream(repo.branch))


def replay(repo: Repository, onto: str, tracking: str) -> None:
    """Commits that the `tracking` ref once had are not replayed: whoever dropped them meant to."""
    objects, tip = repo.objects, resolve(repo, "HEAD")
    history = objects.ancestors(tip)
    past = [id for id, _ in repo.store.logs.get(tracking, ()) if id in history]
    dropped, own = objects.ancestors(*past), objects.only_in(tip, onto)
    if onto in history and all(
        len(objects.commit(id).parents) < 2 and id not in dropped for id in own
    ):
        repo.say(f"Current branch {repo.branch or 'HEAD'} is up to date.")
        return
    new, files = onto, objects.files(onto)
    carry(repo, repo.head_files(), files, "checkout")
    repo.log("HEAD", onto, f"rebase (start): checkout {onto}")
    for id, copied in _own_commits(repo, tip, onto).items():
        if copied or id in dropped:
            continue
        commit, before, after = objects.commit(id), _parent_files(repo, id), objects.files(id)
        merged = merge_files(repo, before, files, after)
        if merged != files or before == after:
            carry(repo, files, merged, "merge")
            same = commit.parents == (new,)
            new = id if same else repo.new_commit(merged, [new], commit.message, commit.author)
            files = merged
            repo.log("HEAD", new, f"rebase (pick): {commit.subject}")
    repo.store.before = tip
    repo.advance(new, f"rebase (finish): returning to {repo.store.head}")
    repo.warn(f"Successfully rebased and updated {repo.store.head}.")


def _pick(repo: Repository, options: Options, action: str) -> None:
    _refuse_resuming(options, action)
    ids, undo = list[str](), action == "revert"
    for word in options.operands(1):
        span = (
            repo.objects.only_in(*ends(repo, word)[::-1]) if ".." in word else [resolve(repo, word)]
        )
        ids += span[::-1] if undo else span
    for id in ids:
        commit, old = repo.objects.commit(id), dict(repo.index)
        if len(commit.parents) > 1:
            raise unsupported(f"a {action} of a merge")
        sides: list[Files] = [_parent_files(repo, id), repo.objects.files(id)]
        new = merge_files(repo, sides[undo], old, sides[not undo])
        if not options.has("no-commit"):
            _require_nothing_staged(repo, action)
        carry(repo, old, new, "merge")
        if options.has("no-commit"):
            continue
        if new == old:
            raise Failure(f"error: the {action} of {id[:7]} would be empty; nothing was changed")
        message = commit.message + f"\n(cherry picked from commit {id})\n" * options.has("x")
        if undo:
            message = f'Revert "{commit.subject}"\n\nThis reverts commit {id}.\n'
        made = repo.new_commit(
            new, [resolve(repo, "HEAD")], message, None if undo else commit.author
        )
        repo.advance(made, f"{action}: {repo.objects.commit(made).subject}")
        repo.say(
            f"[{repo.branch or 'detached HEAD'} {made[:7]}] {repo.objects.commit(made).subject}"
        )
        summarize(repo, old, new, "shortstat")


def cherry_pick(repo: Repository, arguments: list[str]) -> None:
    _pick(repo, repo.parse(arguments, "x n|no-commit no-edit" + _RESUMING), "cherry-pick")


def revert(repo: Repository, arguments: list[str]) -> None:
    _pick(repo, repo.parse(arguments, "n|no-commit no-edit" + _RESUMING), "revert")
