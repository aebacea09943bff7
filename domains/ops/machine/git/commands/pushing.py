"""Push. A remote has no reflog, and keeps only what its refs lead to."""

from __future__ import annotations

from typing import NamedTuple

from ...invocation import Failure
from ..options import Options, fatal, unsupported
from ..repository import Repository, check_new_ref
from ..revisions import commit_of, ref_of, resolve
from ..store import HEADS, REMOTES, TAGS, Store, dump, short_name
from .fetching import default_remote, reach, remote_names, report

_HINTS = {
    "fetch first": "the remote contains work that you do not have locally",
    "non-fast-forward": "the tip of your branch is behind its remote counterpart",
    "already exists": "the tag already exists in the remote",
}


class Update(NamedTuple):
    source: str
    target: str
    new: str | None  # None deletes
    forced: bool


def _update(repo: Repository, theirs: Store, spec: str) -> Update:
    source, colon, target = spec.removeprefix("+").partition(":")
    ref, new = ref_of(repo, source) or "", None
    if source and not (new := repo.refs.get(ref) or commit_of(repo, source)):
        raise Failure(f"error: src refspec {source} does not match any")
    target = target if colon else ref
    if not target.startswith("refs/"):
        kind = next((kind for kind in (HEADS, TAGS) if ref.startswith(kind)), None)
        if found := theirs.full_name(target):
            target = found
        elif not source:
            raise Failure(f"error: unable to delete '{target}': remote ref does not exist")
        elif kind and target:
            target = kind + target
        else:
            raise Failure("error: The destination you provided is not a full refname.")
    if not target.startswith((HEADS, TAGS)):
        raise unsupported(f"pushing to '{target}'")
    if new and target.startswith(HEADS):
        new = repo.objects.peel(new)
    return Update(ref or source, target, new, spec.startswith("+"))


def _specs(repo: Repository, name: str, specs: list[str], options: Options) -> list[str]:
    if options.has("delete"):
        if not specs:
            raise fatal("--delete doesn't make sense without any refs")
        return [f":{spec}" for spec in specs]
    for option, prefix in (("all", HEADS), ("tags", TAGS)):
        specs += [prefix + ref for ref in repo.store.under(prefix) if options.has(option)]
    if specs or options.has("all", "tags"):
        return specs
    if not repo.branch:
        raise fatal("You are not currently on a branch.")
    if name == default_remote(repo) and repo.setting("push.default") != "current":
        if not repo.upstream(repo.branch):
            raise fatal(
                f"The current branch {repo.branch} has no upstream branch.\n"
                "To push the current branch and set the remote as upstream, use\n\n"
                f"    git push --set-upstream {name} {repo.branch}\n"
            )
        if repo.setting(f"branch.{repo.branch}.merge") != repo.store.head:
            raise fatal(
                "The upstream branch of your current branch does not match\n"
                "the name of your current branch."
            )
    return [repo.store.head]


def _lease(repo: Repository, name: str, target: str, options: Options) -> str | None:
    """What the remote's ref must still be: empty for absent, and None if there is no lease."""
    for lease in reversed(options.all("force-with-lease")):
        ref, colon, expected = lease.partition(":")
        if ref in ("", target, short_name(target)):
            if colon:
                return expected and resolve(repo, expected)
            return repo.refs.get(f"{REMOTES}{name}/{short_name(target)}", "")
    return None


def _objection(repo: Repository, name: str, theirs: Store, update: Update, options: Options) -> str:
    _, target, new, forced = update
    old = theirs.refs.get(target, "")
    if not new and target == theirs.head:
        return "deletion of the current branch prohibited"
    if forced or options.has("force"):
        return ""
    if (lease := _lease(repo, name, target, options)) is not None:
        return "" if lease == old else "stale info"
    if not old or not new:
        return ""
    if target.startswith(TAGS):
        return "already exists"
    if old not in repo.objects:
        return "fetch first"
    return "" if old in repo.objects.ancestors(new) else "non-fast-forward"


def _line(repo: Repository, update: Update, old: str | None) -> str:
    source, target, new, _ = update
    if not new:
        return report("-", "[deleted]", "", target)
    if not old:
        return report(
            "*", "[new tag]" if target.startswith(TAGS) else "[new branch]", source, target
        )
    if old in repo.objects.ancestors(new):
        return report(" ", f"{old[:7]}..{new[:7]}", source, target)
    return report("+", f"{old[:7]}...{new[:7]}", source, target, "forced update")


def push(repo: Repository, arguments: list[str]) -> None:
    spec = "u|set-upstream f|force force-with-lease? d|delete n|dry-run tags all q|quiet v|verbose"
    options = repo.parse(arguments, spec + " no-verify")
    name, *specs = options.operands() or [default_remote(repo)]
    url, theirs = reach(repo, name)
    if url not in repo.call.remotes:
        raise unsupported("pushing to a repository in a folder")
    theirs, lines, objections = theirs.copy(), [], []
    for update in [_update(repo, theirs, spec) for spec in _specs(repo, name, specs, options)]:
        source, target, new, _ = update
        old = theirs.refs.get(target)
        if old != new and (objection := _objection(repo, name, theirs, update, options)):
            objections.append(objection)
            lines.append(report("!", "[rejected]", source, target, objection))
            continue
        if old != new:
            lines.append(_line(repo, update, old))
        if new:
            check_new_ref(theirs, target)
            theirs.objects.update(repo.objects.reachable([new]))
            theirs.refs[target] = new
        else:
            theirs.refs.pop(target, None)
        if target.startswith(HEADS) and name in remote_names(repo) and not options.has("dry-run"):
            tracking = f"{REMOTES}{name}/{short_name(target)}"
            if not new:
                repo.delete_ref(tracking)
                continue
            repo.set_ref(tracking, new, "update by push")
            if options.has("set-upstream") and source.startswith(HEADS):
                repo.track(short_name(source), tracking)
    if len(lines) > len(objections) and not options.has("dry-run"):
        theirs.objects = theirs.kept()
        repo.call.remotes[url] = dump(theirs)
    repo.warn(*[f"To {url}", *lines] if lines else ["Everything up-to-date"])
    if objections:
        repo.save()  # the other refs were pushed
        repo.warn(f"error: failed to push some refs to '{url}'")
        repo.warn(
            *(
                f"hint: Updates were rejected because {_HINTS[o]}."
                for o in objections
                if o in _HINTS
            )
        )
        raise Failure("".join(repo.err).rstrip())
