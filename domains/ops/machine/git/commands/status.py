"""The commands that describe the working tree: status, ls-files, check-ignore and grep."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..changes import compare, differing
from ..objects import text
from ..options import fatal, unsupported
from ..patches import plural
from ..repository import Repository
from ..revisions import commit_of
from ..store import short_name
from ..worktree import parents

_WORDS = {"A": "new file:", "M": "modified:", "D": "deleted:", "R": "renamed:"}


def collapse(paths: Iterable[str], others: Iterable[str]) -> list[str]:
    """Name a folder in place of its files, where it holds none of the others."""
    busy = {folder for path in others for folder in parents(path)}
    return sorted({next((f"{f}/" for f in parents(p) if f not in busy), p) for p in paths})


def distance(repo: Repository, branch: str) -> tuple[int, int] | None:
    """How far a branch is ahead of its upstream and behind it. None if that is gone."""
    ours, theirs = repo.refs.get(f"refs/heads/{branch}"), repo.refs.get(repo.upstream(branch))
    only_in = repo.objects.only_in
    return (len(only_in(ours, theirs)), len(only_in(theirs, ours))) if theirs else None


def brief_distance(repo: Repository, branch: str) -> str:
    if not (counts := distance(repo, branch)):
        return "gone" if repo.upstream(branch) else ""
    return ", ".join(
        f"{word} {n}" for word, n in zip(("ahead", "behind"), counts, strict=True) if n
    )


def standing(repo: Repository) -> list[str]:
    if not (name := short_name(repo.upstream(repo.branch))) or not repo.tip:
        return []
    if not (counts := distance(repo, repo.branch)):
        return [f"Your branch is based on '{name}', but the upstream is gone."]
    ahead, behind = counts
    if ahead and behind:
        return [
            f"Your branch and '{name}' have diverged,",
            f"and have {ahead} and {behind} different commits each, respectively.",
        ]
    if ahead:
        return [f"Your branch is ahead of '{name}' by {plural(ahead, 'commit')}."]
    if behind:
        return [
            f"Your branch is behind '{name}' by {plural(behind, 'commit')}, "
            "and can be fast-forwarded."
        ]
    return [f"Your branch is up to date with '{name}'."]


def _short_title(repo: Repository) -> str:
    title = repo.branch or "HEAD (no branch)"
    if upstream := repo.upstream(repo.branch):
        apart = brief_distance(repo, repo.branch)
        title += f"...{short_name(upstream)}" + (apart and f" [{apart}]")
    return f"## {'' if repo.tip else 'No commits yet on '}{title}"


def status(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "s|short b|branch porcelain? ignored? u|untracked-files? long")
    if options.get("porcelain") not in ("", "v1", "1"):
        raise unsupported("that porcelain version")
    specs, listing = options.operands(), options.get("untracked-files", "normal") or "all"
    shown = str if options.has("porcelain") else repo.shown
    head, index = (
        {p: f[p] for p in repo.matching(specs, f)} for f in (repo.head_files(), repo.index)
    )
    staged = {change.path: change for change in compare(head, index)}
    names = {p: f"{shown(c.source)} -> {shown(p)}" for p, c in staged.items() if c.letter == "R"}
    unstaged = {c.path: c.letter for c in compare(index, repo.work_files(index), renames=False)}
    others = [*repo.untracked(), *(f"{folder}/" for folder in repo.tree.nested)]
    others = [] if listing == "no" else repo.matching(specs, others)
    new = [path for path in others if not repo.tree.is_ignored(path.rstrip("/"))]
    ignored = sorted({*others} - {*new}) if options.has("ignored") else []
    if listing != "all":
        # A folder that was asked about is listed, not one above it.
        busy = [*repo.index, *(repo.inner(spec) for spec in specs if spec[0] != ":")]
        new, ignored = collapse(new, busy), collapse(ignored, busy + new)
    if options.has("short", "porcelain"):
        repo.say(*[_short_title(repo)] if options.has("branch") else [])
        for path in sorted({*staged, *unstaged}):
            letters = (staged[path].letter if path in staged else " ") + unstaged.get(path, " ")
            repo.say(f"{letters} {names.get(path) or shown(path)}")
        repo.say(*(f"?? {shown(path)}" for path in new), *(f"!! {shown(path)}" for path in ignored))
        return
    repo.say(
        f"On branch {repo.branch}" if repo.branch else f"HEAD detached at {repo.store.head[:7]}"
    )
    if lines := standing(repo) if repo.tip else ["", "No commits yet"]:
        repo.say(*lines, "")
    sections = {
        "Changes to be committed": [
            f"{_WORDS[c.letter]:12}{names.get(p) or shown(p)}" for p, c in staged.items()
        ],
        "Changes not staged for commit": [
            f"{_WORDS[letter]:12}{shown(p)}" for p, letter in unstaged.items()
        ],
        "Untracked files": [shown(path) for path in new],
        "Ignored files": [shown(path) for path in ignored],
    }
    for title, lines in sections.items():
        if lines:
            repo.say(f"{title}:", *(f"\t{line}" for line in lines), "")
    if unstaged and not staged:
        repo.say("no changes added to commit")
    elif new and not staged:
        repo.say("nothing added to commit but untracked files present")
    elif not staged:
        repo.say("nothing to commit, working tree clean" if repo.tip else "nothing to commit")


def ls_files(repo: Repository, arguments: list[str]) -> int:
    spec = "c|cached o|others i|ignored m|modified d|deleted s|stage exclude-standard directory "
    options, index = repo.parse(arguments, spec + "error-unmatch z"), repo.index
    specs, paths = options.operands() or ["."], list[str]()
    if options.has("ignored") and not (
        options.has("exclude-standard") and options.has("others", "cached")
    ):
        raise fatal("ls-files -i must be used with --exclude-standard, and either -o or -c")
    if options.has("others"):
        paths = repo.matching(specs, repo.untracked())
        if options.has("exclude-standard"):
            paths = [path for path in paths if repo.tree.is_ignored(path) == options.has("ignored")]
        if options.has("directory"):
            paths = collapse(paths, {*index, *repo.tree.modes} - {*paths})
    tracked = repo.matching(specs, index)
    if options.has("cached") or not options.has("others", "modified", "deleted"):
        paths += [
            path for path in tracked if not options.has("ignored") or repo.tree.is_ignored(path)
        ]
    if options.has("deleted"):
        paths += [path for path in tracked if path not in repo.tree.modes]
    if options.has("modified"):
        paths += repo.matching(specs, differing(index, repo.work_files(index)))
    for path in paths:
        about = "{:o} {} 0\t".format(*index[path]) if options.has("stage") and path in index else ""
        repo.out.append(about + repo.shown(path) + ("\0" if options.has("z") else "\n"))
    missing = [s for s in specs if options.has("error-unmatch") and not repo.matching([s], paths)]
    repo.warn(*(f"error: pathspec '{s}' did not match any file(s) known to git" for s in missing))
    return int(bool(missing))


def check_ignore(repo: Repository, arguments: list[str]) -> int:
    options, found = repo.parse(arguments, "v|verbose q|quiet no-index"), False
    for typed in options.operands(1):
        path = repo.inner(typed)
        if typed.endswith("/") and not repo.tree.is_folder(path):
            path += "/"
        rule = repo.tree.rule(path) if path not in repo.index or options.has("no-index") else None
        if rule and (rule[2].is_exclude or options.has("verbose")):
            found = True
            repo.say(
                f"{rule[0]}:{rule[1]}:{text(rule[2].pattern)}\t" * options.has("verbose") + typed
            )
    return int(not found)


def grep(repo: Repository, arguments: list[str]) -> int:
    spec = "n|line-number i|ignore-case l|files-with-matches c|count w|word-regexp v|invert-match "
    options = repo.parse(
        arguments, spec + "F|fixed-strings E|extended-regexp e= q|quiet I r cached no-color"
    )
    if not options.has("e") and not options.words:
        raise fatal("no pattern given")
    sought = options.all("e") or [options.words.pop(0)]
    if options.has("fixed-strings"):
        sought = [re.escape(part) for part in sought]
    elif not options.has("extended-regexp"):
        # In a basic expression, these signs are special only after a backslash.
        sought = [
            re.sub(r"\\([|(){}+?])|(\\.)|([|(){}+?])", lambda m: m[1] or m[2] or f"\\{m[3]}", s)
            for s in sought
        ]
    source = (r"\b(?:{})\b" if options.has("word-regexp") else "{}").format("|".join(sought))
    # Python's matcher cannot be interrupted, and these can keep it busy for ever.
    if (
        re.search(r"(?<!\\)\)[*+{]|\[\[|\[:", source)
        or len(re.findall(r"(?<!\\)[*+?{]", source)) > 4
    ):
        raise unsupported("a pattern with a repeated group, a named class or many repeats")
    try:
        pattern = re.compile(source, re.IGNORECASE if options.has("ignore-case") else 0)
    except (re.error, OverflowError, RecursionError) as error:
        raise fatal(f"command line, '{sought[0]}': {error}") from None
    commit = commit_of(repo, options.words[0]) if options.words else None
    prefix = f"{options.words.pop(0)}:" if commit else ""
    files = repo.objects.files(commit) if commit else repo.index
    stored = commit or options.has("cached")
    for path in repo.matching(options.operands() or ["."], files):
        if not stored and path not in repo.tree.modes:
            continue
        data = repo.objects.data(files[path].id) if stored else repo.tree.data(path)
        lines, name = enumerate(text(data).splitlines(), 1), prefix + repo.shown(path)
        hits = [hit for hit in lines if bool(pattern.search(hit[1])) != options.has("invert-match")]
        if hits and options.has("files-with-matches", "count"):
            repo.say(f"{name}:{len(hits)}" if options.has("count") else name)
        elif hits and b"\0" in data:
            repo.say(*[] if options.has("I") else [f"Binary file {name} matches"])
        else:
            repo.say(*(f"{name}:{f'{n}:' * options.has('line-number')}{line}" for n, line in hits))
    return int(not repo.out)
