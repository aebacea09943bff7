"""The commands that name commits: branch and tag."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ..objects import text
from ..options import Options, fatal, unsupported
from ..repository import Repository
from ..revisions import ref_of, resolve
from ..store import HEADS, REMOTES, TAGS, short_name
from .staging import tidy
from .status import brief_distance

_FILTERS = ("merged", "no-merged", "contains", "no-contains")


def create_branch(repo: Repository, name: str, start: str, force: bool, options: Options) -> None:
    if HEADS + name in repo.refs and not force:
        raise fatal(f"a branch named '{name}' already exists")
    source = ref_of(repo, start) or ""
    repo.set_ref(HEADS + name, resolve(repo, start), f"branch: Created from {start}")
    if source.startswith((REMOTES, HEADS) if options.has("track") else REMOTES) and not options.has(
        "no-track"
    ):
        repo.track(name, source)


def _listed(repo: Repository, prefix: str, options: Options) -> dict[str, str]:
    refs, ancestors, globs = repo.store.under(prefix), repo.objects.ancestors, options.operands()
    for test in filter(options.has, _FILTERS):
        commit = resolve(repo, options.get(test) or (globs.pop(0) if globs else "HEAD"))
        for name, id in list(refs.items()):
            inner, outer = (repo.objects.peel(id), commit) if "merged" in test else (commit, id)
            if (inner in ancestors(outer)) == test.startswith("no-"):
                del refs[name]
    return {n: id for n, id in refs.items() if any(fnmatchcase(n, glob) for glob in globs or "*")}


def _list(repo: Repository, options: Options) -> None:
    rows, form = dict[str, str](), options.get("format")
    if form not in ("", "%(refname:short)"):
        raise unsupported(f"the format '{form}'")
    here = repo.branch or f"(HEAD detached at {repo.store.head[:7]})"
    if options.has("all") or not options.has("remotes"):
        rows = {} if repo.branch or options.has(*_FILTERS) else {here: repo.store.head}
        rows |= _listed(repo, HEADS, options)
    if options.has("all", "remotes"):
        prefix = "remotes/" * (options.has("all") and not form)
        rows |= {prefix + name: id for name, id in _listed(repo, REMOTES, options).items()}
    for name, id in rows.items():
        line = f"{'*' if name == here else ' '} {name}"
        if verbosity := len(options.all("verbose")):
            notes = [short_name(repo.upstream(name)) * (verbosity > 1), brief_distance(repo, name)]
            note = ": ".join(filter(None, notes))
            line = f"{line:{max(map(len, rows)) + 2}} {id[:7]} {note and f'[{note}] '}"
            line += repo.objects.commit(id).subject
        repo.say(name if form else line)


def _delete(repo: Repository, name: str, options: Options) -> bool:
    remote = options.has("remotes")
    ref, kind = (REMOTES + name, "remote-tracking branch") if remote else (HEADS + name, "branch")
    # As in git, a branch with an upstream need only be merged there.
    merged = repo.objects.ancestors(repo.refs.get(repo.upstream(name), repo.tip))
    if ref not in repo.refs:
        repo.warn(f"error: {kind} '{name}' not found.")
    elif ref == repo.store.head:
        repo.warn(f"error: Cannot delete branch '{name}' checked out at '{repo.root}'")
    elif repo.refs[ref] not in merged and not remote and not options.has("D", "force"):
        repo.warn(f"error: The branch '{name}' is not fully merged.")
        repo.warn(f"If you are sure you want to delete it, run 'git branch -D {name}'.")
    else:
        is_careful = not remote and not options.has("D", "force")
        if is_careful and repo.refs[ref] not in repo.objects.ancestors(repo.tip):
            repo.warn(f"warning: deleting branch '{name}' that has been merged to")
            repo.warn(f"         '{repo.upstream(name)}', but not yet merged to HEAD.")
        repo.say(f"Deleted {kind} {name} (was {repo.refs[ref][:7]}).")
        repo.delete_ref(ref)
        repo.forget(f"branch.{name}")
        return True
    return False


def _rename(repo: Repository, old: str, new: str, force: bool) -> None:
    id, log = repo.refs.get(HEADS + old), repo.store.logs.get(HEADS + old, ())
    if not id and (not old or old != repo.branch):
        raise fatal(f"No branch named '{old}'.")
    if old != new and HEADS + new in repo.refs and (not force or new == repo.branch):
        raise fatal(f"a branch named '{new}' already exists")
    if id:
        repo.delete_ref(HEADS + old)
        repo.set_ref(HEADS + new, id, "")
        repo.store.logs[HEADS + new] = ((id, f"Branch: renamed {HEADS}{old} to {HEADS}{new}"), *log)
    if old == repo.branch:
        repo.store.head = HEADS + new
    for key in ("remote", "merge"):
        if value := repo.config.pop(f"branch.{old}.{key}", None):
            repo.config[f"branch.{new}.{key}"] = value


def branch(repo: Repository, arguments: list[str]) -> int:
    options = repo.parse(
        arguments,
        "a|all r|remotes v|verbose d|delete D m|move M f|force l|list show-current q|quiet t|track "
        "no-track u|set-upstream-to= unset-upstream merged? no-merged? contains? no-contains? "
        "format= no-color",
    )
    words = options.operands()
    if options.has("delete", "D"):
        deleted = [_delete(repo, name, options) for name in options.operands(1)]
        return int(not all(deleted))
    if options.has("move", "M"):
        old, new = [repo.branch, *options.operands(1, 2)][-2:]
        _rename(repo, old, new, options.has("M", "force"))
    elif options.has("show-current"):
        repo.say(*filter(None, [repo.branch]))
    elif options.has("set-upstream-to", "unset-upstream"):
        name, wanted = words[0] if words else repo.branch, options.get("set-upstream-to")
        if HEADS + name not in repo.refs:
            raise fatal(f"branch '{name}' does not exist")
        repo.forget(f"branch.{name}")
        if wanted and not (ref := repo.store.full_name(wanted)):
            raise fatal(f"the requested upstream branch '{wanted}' does not exist")
        if wanted and ref:
            repo.track(name, ref)
    elif not words or options.has("list", "all", "remotes", *_FILTERS):
        _list(repo, options)
    elif words[0] == repo.branch and options.has("force"):
        raise fatal(f"cannot force update the branch '{words[0]}' checked out at '{repo.root}'")
    else:
        name, start, *_ = *options.operands(1, 2), "HEAD"
        create_branch(repo, name, start, options.has("force"), options)
    return 0


def tag(repo: Repository, arguments: list[str]) -> int:
    spec = (
        "a|annotate m|message= d|delete f|force l|list n? merged? no-merged? contains? no-contains?"
    )
    options, objects = repo.parse(arguments, spec), repo.objects
    if options.has("delete"):
        for name in options.operands():
            if id := repo.refs.pop(TAGS + name, None):
                repo.say(f"Deleted tag '{name}' (was {id[:7]})")
            else:
                repo.warn(f"error: tag '{name}' not found.")
    elif not options.operands() or options.has("list", "n", *_FILTERS):
        for name, id in _listed(repo, TAGS, options).items():
            title = text(objects.data(id)).partition("\n\n")[2].partition("\n")[0]
            repo.say(f"{name:15} {title}" if options.has("n") else name)
    else:
        name, start, *_ = *options.operands(1, 2), "HEAD"
        id = resolve(repo, start)
        if TAGS + name in repo.refs and not options.has("force"):
            raise fatal(f"tag '{name}' already exists")
        if options.has("message"):
            (who, when), message = repo.signature("COMMITTER"), "\n\n".join(options.all("message"))
            header = f"object {id}\ntype commit\ntag {name}\ntagger {who} {when} +0000"
            id = objects.add("tag", f"{header}\n\n{tidy(message)}".encode())
        elif options.has("annotate"):
            raise fatal("no tag message? There is no editor here, so use -m")
        repo.set_ref(TAGS + name, id, "")
    return int(bool(repo.err))
