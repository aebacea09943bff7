"""The commands that change the index and the files: add, rm, mv, clean and commit."""

from __future__ import annotations

import posixpath
import re

from ...invocation import Failure
from ..objects import Signature
from ..options import Options, fatal, unsupported
from ..patches import summarize
from ..repository import Repository
from ..store import is_safe
from ..worktree import parents, patterns
from .status import collapse, status


def known(repo: Repository, specs: list[str], paths: list[str]) -> list[str]:
    """The paths that are chosen, if each pathspec chooses some."""
    for spec in specs:
        if not repo.matching([spec], paths):
            raise Failure(f"error: pathspec '{spec}' did not match any file(s) known to git")
    return repo.matching(specs, set(paths))


def _stage_from_tree(repo: Repository, paths: list[str]) -> None:
    kept = repo.keep(paths)
    for path in paths:
        repo.stage(path, kept.get(path))


def add(repo: Repository, arguments: list[str]) -> int:
    options = repo.parse(arguments, "A|all u|update f|force n|dry-run v|verbose")
    specs, tree, refused = options.operands(), repo.tree, []
    if not specs and not options.has("all", "update"):
        repo.warn("Nothing specified, nothing added.")
        return 0
    others = [] if options.has("update") else repo.untracked()
    paths = [*repo.index, *(p for p in others if options.has("force") or not tree.is_ignored(p))]
    for spec in (spec for spec in specs if not spec.startswith(":")):
        path = repo.inner(spec)
        there = path in tree.modes or path in tree.folders
        if not tree.nested.isdisjoint([*parents(path), path]):
            raise unsupported("adding a repository to another")
        if path and not there and not repo.matching([spec], paths):
            raise fatal(f"pathspec '{spec}' did not match any files")
        if (
            there
            and path not in repo.index
            and not options.has("force", "update")
            and tree.is_ignored(path)
        ):
            refused.append(spec)
    paths = [
        path for path in repo.matching(specs, paths) if tree.entry(path) != repo.index.get(path)
    ]
    if options.has("dry-run", "verbose"):
        repo.say(*(f"{'add' if path in tree.modes else 'remove'} '{path}'" for path in paths))
    if not options.has("dry-run"):
        _stage_from_tree(repo, paths)
    if refused:
        repo.warn("The following paths are ignored by one of your .gitignore files:", *refused)
        repo.warn("hint: Use -f if you really want to add them.")
    return int(bool(refused))


def rm(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "r f|force cached n|dry-run q|quiet ignore-unmatch")
    specs, head = options.operands(1), repo.head_files()
    for spec in specs:
        found = repo.matching([spec], repo.index)
        if not found and not options.has("ignore-unmatch"):
            raise fatal(f"pathspec '{spec}' did not match any files")
        if (
            found
            and not options.has("r")
            and found != [repo.inner(spec)]
            and not re.search(r"[*?[]", spec)
        ):
            raise fatal(f"not removing '{spec}' recursively without -r")
    for path in repo.matching(specs, repo.index):
        entry, work = repo.index[path], repo.tree.entry(path)
        staged, edited = entry != head.get(path), entry != work
        if work and not options.has("force") and staged + edited > options.has("cached"):
            what = "changes staged in the index" if staged else "local modifications"
            if staged and edited:
                what = "staged content different from both the\nfile and the HEAD"
            advice = "(use --cached to keep the file, or -f to force removal)"
            raise Failure(f"error: the following file has {what}:\n    {path}\n{advice}")
        repo.say(f"rm '{path}'")
        if not options.has("dry-run"):
            repo.stage(path, None)
            if not options.has("cached"):
                repo.tree.remove(path)


def mv(repo: Repository, arguments: list[str]) -> None:
    options, tree = repo.parse(arguments, "f|force n|dry-run v|verbose"), repo.tree
    *sources, typed = options.operands(2)
    goal = repo.inner(typed)
    into = not goal or tree.is_folder(goal)
    if len(sources) > 1 and not into:
        raise fatal(f"destination '{typed}' is not a directory")
    for source in map(repo.inner, sources):
        target = posixpath.join(goal, posixpath.basename(source)) if into else goal
        folder, above = tree.is_folder(source), posixpath.dirname(target)
        files = tree.inside(source) if folder else [source]
        problems = {
            "bad source": not folder and source not in tree.modes,
            "not under version control": repo.index.keys().isdisjoint(files),
            "can not move directory into itself": f"{target}/".startswith(f"{source}/"),
            "destination exists": tree.is_folder(target)
            or (target in tree.modes and (folder or not options.has("force"))),
            "destination directory does not exist": (above and not tree.is_folder(above))
            or (typed[-1] == "/" and not into and not folder),
            "invalid path": not is_safe(target)
            or any(f"{n}/".startswith(f"{source}/") for n in tree.nested),
        }
        for problem in (problem for problem, found in problems.items() if found):
            raise fatal(f"{problem}, source={source}, destination={target}")
        if options.has("dry-run", "verbose"):
            repo.say(f"Renaming {source} to {target}")
        for path in [] if options.has("dry-run") else files:
            moved = target + path[len(source) :]
            tree.write(moved, tree.modes[path], tree.data(path))
            tree.remove(path)
            repo.stage(moved, repo.index.pop(path, None))


def clean(repo: Repository, arguments: list[str]) -> None:
    options, tree = repo.parse(arguments, "n|dry-run f|force d x X e|exclude= q|quiet"), repo.tree
    if not options.has("dry-run", "force") and repo.setting("clean.requireforce") != "false":
        raise fatal(
            "clean.requireForce defaults to true and neither -n nor -f given; refusing to clean"
        )
    if options.has("x") and options.has("X"):
        raise fatal("-x and -X cannot be used together")
    extra = patterns("\n".join(options.all("exclude")).encode())

    def ignored(path: str) -> bool:
        for name in (*parents(path), path):
            for _, pattern in extra:
                if pattern.matches(name.encode(), tree.is_folder(name)):
                    return pattern.is_exclude
        return not options.has("x") and tree.is_ignored(path)

    # An empty folder is listed as if it were a file, and so is a nested repository.
    everything = {*tree.modes}
    full = {folder for path in (*everything, *tree.folders) for folder in parents(path)}
    everything |= {f"{folder}/" for folder in (tree.folders - full) | tree.nested}
    spared = tree.nested if len(options.all("force")) < 2 else set()
    here = repo.inner(".")
    doomed = [
        path
        for path in repo.matching(options.operands() or ["."], everything - {*repo.index})
        if ignored(path.rstrip("/")) == options.has("X")
        and spared.isdisjoint(parents(path))
        and path != f"{here}/"
    ]
    asked = [repo.inner(spec) for spec in options.operands() if spec[0] != ":"]
    globbed = [path for path in doomed if any("*" in spec for spec in asked) and path[-1] != "/"]
    staying = [*everything - {*doomed}, *repo.index, f"{here}/", *asked, *globbed]
    names = collapse(doomed, staying)
    if not options.has("d") and not options.operands():
        tracked = {folder for path in (*repo.index, f"{here}/") for folder in parents(path)}
        names = [
            n for n in names if n[-1] != "/" and (options.has("X") or tracked >= {*parents(n)})
        ]
    for name in names:
        repo.say(f"{'Would remove' if options.has('dry-run') else 'Removing'} {repo.shown(name)}")
        if not options.has("dry-run"):
            repo.call.fs.remove(f"{repo.root}/{name.rstrip('/')}", True)


def tidy(message: str) -> str:
    lines = "\n".join(line.rstrip() for line in message.split("\n")).strip("\n")
    return lines and re.sub(r"\n{3,}", "\n\n", lines) + "\n"


def _message(repo: Repository, options: Options) -> str:
    if options.get("file") == "-":
        return tidy(repo.call.stdin)
    if options.has("file"):
        try:
            return tidy(repo.call.fs.read_file(repo.call.path(options.get("file"))).decode())
        except (RuntimeError, ValueError):
            raise fatal(f"could not read log file '{options.get('file')}'") from None
    if options.has("message"):
        return tidy("\n\n".join(options.all("message")))
    if options.has("amend") and repo.tip:
        return repo.objects.commit(repo.tip).message
    raise Failure(
        "error: there is no editor here\nPlease supply the message using either -m or -F option."
    )


def commit(repo: Repository, arguments: list[str]) -> None:
    spec = (
        "a|all m|message= F|file= amend no-edit allow-empty q|quiet n|no-verify author= no-gpg-sign"
    )
    options = repo.parse(arguments, spec)
    before, author, kind = [repo.tip] if repo.tip else [], None, "" if repo.tip else " (initial)"
    if options.has("amend"):
        if not repo.tip:
            raise fatal("You have nothing to amend.")
        last = repo.objects.commit(repo.tip)
        before, author, kind = list(last.parents), last.author, " (amend)"
    if options.has("author"):
        if not re.fullmatch(r"[^<>\n]+ <[^<>\n]*>", options.get("author")):
            raise fatal(f"--author '{options.get('author')}' is not 'Name <email>'")
        author = Signature(options.get("author"), author.when if author else repo.call.now)
    files, specs = repo.index, options.operands()
    if specs and options.has("all"):
        raise fatal(f"paths '{specs[0]} ...' with -a does not make sense")
    if specs:
        files = repo.head_files()
        paths = known(repo, specs, [*files, *repo.index])
        _stage_from_tree(repo, paths)
        files = {p: entry for p, entry in files.items() if p not in paths} | repo.keep(paths)
    elif options.has("all"):
        _stage_from_tree(repo, list(files))
    old = repo.objects.files(before[0] if before else None)
    if files == old and len(before) < 2 and not options.has("allow-empty"):
        status(repo, [])
        raise Failure("".join(repo.out).rstrip())
    if not (message := _message(repo, options)):
        raise Failure("Aborting commit due to empty commit message.")
    id = repo.new_commit(files, before, message, author)
    subject = repo.objects.commit(id).subject
    repo.advance(id, f"commit{kind}: {subject}")
    repo.say(
        f"[{repo.branch or 'detached HEAD'}{' (root-commit)' * (not before)} {id[:7]}] {subject}"
    )
    if not options.has("quiet"):
        summarize(repo, old, files, "shortstat")
