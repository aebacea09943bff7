"""The commands that read from a remote: clone, fetch, pull, ls-remote and remote."""

from __future__ import annotations

import posixpath
from fnmatch import fnmatchcase

from ...invocation import Failure
from ..changes import force
from ..options import Options, fatal, unsupported
from ..repository import Repository, check_new_ref
from ..store import HEADS, REMOTES, STORE, TAGS, Store, load, short_name
from ..worktree import read
from .merging import join, replay, require_clean


def remote_names(repo: Repository) -> list[str]:
    keys = (key for key in repo.settings() if key.startswith("remote.") and key.endswith(".url"))
    return sorted(key[7:-4] for key in keys)


def default_remote(repo: Repository) -> str:
    return repo.setting(f"branch.{repo.branch}.remote", "origin") if repo.root else "origin"


def reach(repo: Repository, name: str) -> tuple[str, Store]:
    """A remote's URL and store. A repository in another folder can be read too."""
    url = repo.setting(f"remote.{name}.url", name)
    data = repo.call.remotes.get(url)
    if data is None and (data := read(repo.call.fs, f"{repo.call.path(url)}/{STORE}")) is None:
        raise fatal(
            f"'{url}' does not appear to be a git repository\n"
            "fatal: Could not read from remote repository."
        )
    return url, load(data)


def report(flag: str, summary: str, source: str, target: str, note: str = "") -> str:
    names = f"{short_name(source)} -> " * bool(source) + short_name(target)
    return f" {flag} {summary:17} {names}{note and f' ({note})'}"


def _fetch(repo: Repository, name: str, branches: list[str], options: Options) -> Store:
    (url, theirs), lines, prefix = reach(repo, name), [], f"{REMOTES}{name}/"
    if name not in remote_names(repo):
        raise unsupported("fetching from a URL that is not a named remote")
    heads = theirs.under(HEADS)
    for branch in branches:
        if ":" in branch or branch[:1] == "+":
            raise unsupported("fetching with a refspec")
        if branch not in heads:
            raise fatal(f"couldn't find remote ref {branch}")
    if not branches and (options.has("prune") or repo.setting("fetch.prune") == "true"):
        lines += [report("-", "[deleted]", "(none)", ref) for ref in _prune(repo, name, theirs)]
    heads = {branch: heads[branch] for branch in branches or heads}
    repo.objects.update(theirs.objects.reachable(heads.values()))
    for branch, new in heads.items():
        old, how = repo.refs.get(prefix + branch), "fast-forward"
        if not old:
            how = "storing head"
            lines.append(report("*", "[new branch]", branch, prefix + branch))
        elif old not in repo.objects.ancestors(new):
            how = "forced-update"
            lines.append(
                report("+", f"{old[:7]}...{new[:7]}", branch, prefix + branch, "forced update")
            )
        elif old != new:
            lines.append(report(" ", f"{old[:7]}..{new[:7]}", branch, prefix + branch))
        repo.set_ref(prefix + branch, new, f"fetch: {how}")
    for tag, id in theirs.under(TAGS).items():
        follows = not branches and theirs.objects.peel(id) in repo.objects
        if TAGS + tag not in repo.refs and (follows or options.has("tags")):
            repo.objects.update(theirs.objects.reachable([id]))
            repo.set_ref(TAGS + tag, id, "")
            lines.append(report("*", "[new tag]", tag, tag))
    repo.warn(*[f"From {url}", *lines] if lines else [])
    return theirs


def _prune(repo: Repository, name: str, theirs: Store) -> list[str]:
    prefix = f"{REMOTES}{name}/"
    gone = [
        prefix + branch for branch in repo.store.under(prefix) if HEADS + branch not in theirs.refs
    ]
    for ref in gone:
        repo.delete_ref(ref)
    return gone


def fetch(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "p|prune all t|tags q|quiet v|verbose dry-run")
    (name, *branches), before = options.operands() or [default_remote(repo)], repo.store.copy()
    for each in remote_names(repo) if options.has("all") else [name]:
        _fetch(repo, each, branches, options)
    if options.has("dry-run"):
        repo.store = before


def pull(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "ff ff-only no-ff r|rebase no-rebase no-edit p|prune q|quiet")
    name, *branches = options.operands(0, 2) or [default_remote(repo)]
    if not options.has("rebase", "no-rebase", "ff", "no-ff", "ff-only"):
        implied = {"true": "rebase", "false": "no-rebase"}.get(repo.setting("pull.rebase"), "")
        options.values["ff-only" if repo.setting("pull.ff") == "only" else implied] = [""]
    if options.has("rebase") and repo.tip:
        require_clean(repo, "pull with rebase")
    theirs = _fetch(repo, name, branches, options)
    repo.save()  # what was fetched stays, whatever becomes of the merge
    branch = branches[0] if branches else short_name(repo.setting(f"branch.{repo.branch}.merge"))
    if not branch or (not branches and name != default_remote(repo)):
        raise Failure("There is no tracking information for the current branch.")
    if not (new := theirs.refs.get(HEADS + branch)):
        raise Failure(
            f"Your configuration specifies to merge with the ref '{HEADS}{branch}'\n"
            "from the remote, but no such ref was fetched."
        )
    ancestors = repo.objects.ancestors
    behind = not repo.tip or repo.tip in ancestors(new)
    if options.has("rebase") and not behind and not options.has("ff-only"):
        replay(repo, new, f"{REMOTES}{name}/{branch}")
    elif behind or new in ancestors(repo.tip) or options.has("no-rebase", "ff", "no-ff", "ff-only"):
        url = repo.setting(f"remote.{name}.url").rstrip("/").removesuffix(".git")
        join(repo, new, f"branch '{branch}' of {url}", "pull", options)
    else:
        raise Failure(
            "hint: You have divergent branches. Pass --rebase, --no-rebase, or --ff-only.\n"
            "fatal: Need to specify how to reconcile divergent branches.",
            128,
        )


def _add_remote(repo: Repository, name: str, url: str) -> None:
    repo.config[f"remote.{name}.url"] = url
    repo.config[f"remote.{name}.fetch"] = f"+{HEADS}*:{REMOTES}{name}/*"


def clone(repo: Repository, arguments: list[str]) -> None:
    options, fs = repo.parse(arguments, "b|branch= q|quiet"), repo.call.fs
    source, *named = options.operands(1, 2)
    url, theirs = reach(repo, source)
    url = url if url in repo.call.remotes else repo.call.path(url)
    folder = (
        named[0]
        if named
        else posixpath.basename(url.rstrip("/").replace(":", "/")).removesuffix(".git")
    )
    root = repo.call.path(folder)
    if fs.exists(root) and (read(fs, root) is not None or fs.read_dir(root)):
        raise fatal(f"destination path '{folder}' already exists and is not an empty directory.")
    branch = options.get("branch") or short_name(theirs.head)
    if options.has("branch") and HEADS + branch not in theirs.refs:
        raise fatal(f"Remote branch {branch} not found in upstream origin")
    repo.begin(root, Store(head=HEADS + branch))
    _add_remote(repo, "origin", url)
    _fetch(repo, "origin", [], Options({"tags": [""]}))
    repo.track(branch, f"{REMOTES}origin/{branch}")
    repo.out, repo.err, repo.store.logs = [], [f"Cloning into '{folder}'...\n"], {}
    if tip := theirs.refs.get(HEADS + branch):
        repo.advance(tip, f"clone: from {url}")
        force(repo, repo.head_files())
    elif theirs.refs:
        repo.warn("warning: remote HEAD refers to nonexistent ref, unable to checkout")
    else:
        repo.warn("warning: You appear to have cloned an empty repository.")


def ls_remote(repo: Repository, arguments: list[str]) -> int:
    options = repo.parse(arguments, "h|heads t|tags refs exit-code")
    name, *wanted = options.operands() or [default_remote(repo)]
    theirs = reach(repo, name)[1]
    kinds = tuple(f"refs/{kind}/" for kind in ("heads", "tags") if options.has(kind))
    head = {"HEAD": theirs.tip} if theirs.tip and not options.has("refs") else {}
    for ref, id in (head | theirs.under("")).items():
        if ref.startswith(kinds or "") and any(
            fnmatchcase(f"/{ref}", f"*/{w}") for w in wanted or "*"
        ):
            repo.say(f"{id}\t{ref}")
    return 2 * (options.has("exit-code") and not repo.out)


def remote(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "v|verbose")
    action, *words = options.operands() or ["show"]
    if action == "show" and not words:
        for name in remote_names(repo):
            url = repo.setting(f"remote.{name}.url")
            verbose = [f"{name}\t{url} ({way})" for way in ("fetch", "push")]
            repo.say(*verbose if options.has("verbose") else [name])
        return
    if action == "update" and not words:
        fetch(repo, ["--all"])
        return
    counts = {"add": 3, "set-url": 3, "get-url": 2, "remove": 2, "rm": 2, "prune": 2, "show": 2}
    if action not in counts:
        raise unsupported(f"'remote {action}'")
    name = options.operands(counts[action], counts[action])[1]
    if (name in remote_names(repo)) == (action == "add"):
        problem = (
            f"remote {name} already exists." if action == "add" else f"No such remote '{name}'"
        )
        raise Failure(f"error: {problem}", 2 + (action == "add"))
    if action in ("add", "set-url"):
        check_new_ref(Store(), f"{REMOTES}{name}/main")
        _add_remote(repo, name, words[1])
    elif action == "get-url":
        repo.say(repo.setting(f"remote.{name}.url"))
    elif action == "prune":
        repo.say(
            *(f" * [pruned] {short_name(ref)}" for ref in _prune(repo, name, reach(repo, name)[1]))
        )
    elif action == "show":
        url, theirs = reach(repo, name)
        repo.say(f"* remote {name}", f"  Fetch URL: {url}", f"  Push  URL: {url}")
        repo.say(f"  HEAD branch: {short_name(theirs.head)}", "  Remote branches:")
        repo.say(*(f"    {branch}" for branch in theirs.under(HEADS)))
    else:
        _prune(repo, name, Store())
        repo.forget(f"remote.{name}")
        for branch in repo.store.under(HEADS):
            if repo.setting(f"branch.{branch}.remote") == name:
                repo.forget(f"branch.{branch}")
