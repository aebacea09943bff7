"""The commands that show history and differences: log, show, diff and reflog."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from difflib import SequenceMatcher

from ...dates import parse_time
from ...invocation import Failure
from ..changes import Change
from ..graph import drawn
from ..objects import text
from ..options import Options, fatal, unsupported
from ..patches import DIFF_OPTIONS, plural, render, select
from ..repository import Repository
from ..revisions import (
    ends,
    lookup,
    ref_of,
    resolve,
    revisions_and_paths,
    spell_out_not,
    unknown,
    walk,
)
from ..store import TAGS, short_name

SELECTION = "all branches remotes tags not= n|max-count= no-merges merges reverse author= grep= i "
SELECTION += "since|after= until|before= "
_LOOKS = DIFF_OPTIONS + "oneline pretty|format? decorate? no-decorate date= abbrev-commit graph "
_UNITS = {
    "year": 31536000,
    "month": 2592000,
    "week": 604800,
    "day": 86400,
    "hour": 3600,
    "minute": 60,
    "second": 1,
}


def _date(repo: Repository, when: int, style: str) -> str:
    moment = datetime.fromtimestamp(when, UTC)
    if style == "relative":
        age = max(0, repo.call.now - when)
        unit = next((unit for unit, size in _UNITS.items() if age >= 2 * size), "second")
        return f"{plural(age // _UNITS[unit], unit)} ago"
    styles = {
        "default": f"{moment:%a %b} {moment.day} {moment:%T %Y} +0000",
        "iso": f"{moment:%F %T} +0000",
        "iso-strict": moment.isoformat(),
        "short": f"{moment:%F}",
        "unix": str(when),
    }
    if style not in styles:
        raise unsupported(f"the date format '{style}'")
    return styles[style]


def _labels(repo: Repository, id: str) -> str:
    labels = [f"HEAD -> {repo.branch}" if repo.branch else "HEAD"] * (id == repo.tip)
    for ref, target in sorted(repo.refs.items(), reverse=True):
        if repo.objects.peel(target) == id and ref != repo.store.head:
            labels.append("tag: " * ref.startswith(TAGS) + short_name(ref))
    return ", ".join(labels)


def fill(repo: Repository, id: str, template: str, options: Options) -> str:
    commit, labels = repo.objects.commit(id), _labels(repo, id)
    values = {"H": id, "h": id[:7], "T": commit.tree, "s": commit.subject, "B": commit.message}
    values |= {"P": " ".join(commit.parents), "p": " ".join(p[:7] for p in commit.parents)}
    values |= {"b": commit.message.partition("\n\n")[2], "n": "\n", "%": "%"}
    values |= {"D": labels, "d": labels and f" ({labels})"}
    styles = {"d": options.get("date", "default"), "r": "relative", "i": "iso"}
    styles |= {"I": "iso-strict", "s": "short", "t": "unix"}

    def value(match: re.Match[str]) -> str:
        key = match[1]
        if key[0] in "ac" and len(key) == 2:
            who, when = commit.author if key[0] == "a" else commit.committer
            name, _, email = who.removesuffix(">").partition(" <")
            if key[1] in styles:
                return _date(repo, when, styles[key[1]])
            if key[1] in "nNeE":
                return name if key[1] in "nN" else email
        if key[0] == "C":
            return ""
        if key[0] == "x" and len(key) == 3:
            return chr(int(key[1:], 16))
        if key not in values:
            raise unsupported(f"the format '%{key}'")
        return values[key]

    return re.sub(r"%(C\(.*?\)|C(?:red|green|blue|reset)|x[0-9a-f]{2}|[ac].|.)", value, template)


def _entry(repo: Repository, id: str, changes: str, options: Options) -> str:
    commit, form = repo.objects.commit(id), options.get("format") or "medium"
    labels = "%d" * options.has("decorate")
    name = "%h" if options.has("oneline", "abbrev-commit") else "%H"
    if "%" in form or form.startswith(("format:", "tformat:")) or options.all("format") == [""]:
        template = re.sub("^t?format:", "", options.get("format"))
        title = template and fill(repo, id, template, options) + "\n"
        return "\n".join(filter(None, (title, changes)))
    if options.has("oneline") or form == "oneline":
        return fill(repo, id, f"{name}{labels} %s\n", options) + changes
    people = {
        "short": "Author: %an <%ae>",
        "medium": "Author: %an <%ae>\nDate:   %ad",
        "full": "Author: %an <%ae>\nCommit: %cn <%ce>",
        "fuller": "Author:     %an <%ae>\nAuthorDate: %ad\nCommit:     %cn <%ce>\nCommitDate: %cd",
    }
    if form not in people:
        raise fatal(f"invalid --pretty format: {form}")
    merge = "Merge: %p\n" * (len(commit.parents) > 1)
    title = fill(repo, id, f"commit {name}{labels}\n{merge}{people[form]}\n\n", options)
    message = "".join(f"    {line}\n" for line in commit.message.splitlines())
    return "\n".join(filter(None, (title + message, changes)))


def _print(repo: Repository, entries: dict[str, str], options: Options) -> None:
    spaced = not options.has("oneline") and options.get("format", "medium") in (
        "medium",
        "short",
        "full",
        "fuller",
    )
    if not options.has("graph"):
        repo.out.append(("\n" * spaced).join(entries.values()))
    elif options.has("reverse"):
        raise fatal("options '--reverse' and '--graph' cannot be used together")
    else:
        repo.say(*drawn(repo.objects, {id: text + "\n" * spaced for id, text in entries.items()}))


def changes_in(repo: Repository, id: str, paths: list[str], options: Options) -> list[Change]:
    """What a commit changed. A merge counts as changing nothing."""
    before, files = repo.objects.commit(id).parents, repo.objects.files
    if len(before) > 1:
        return []
    return select(repo, files(before[0] if before else None), files(id), paths, options)


def _moment(repo: Repository, options: Options, name: str, default: int) -> int:
    if not options.has(name):
        return default
    # Git reads "2.weeks" as the past, and a day alone as that day at the present time.
    typed, now = options.get(name).replace(".", " "), repo.call.now
    try:
        when = parse_time(re.sub(r"^(\d+ [a-z]+)$", r"\1 ago", typed), now)
    except Failure:
        raise unsupported(f"the date '{options.get(name)}'") from None
    return when + now % 86400 * bool(re.fullmatch(r"\d+-\d+-\d+", typed))


def chosen(repo: Repository, options: Options) -> tuple[list[str], list[str]]:
    words, paths = revisions_and_paths(repo, options)
    since, until = _moment(repo, options, "after", 0), _moment(repo, options, "before", 2**40)

    def holds(name: str, content: str) -> bool:
        fold = str.lower if options.has("i") else str
        return any(fold(part) in fold(content) for part in options.all(name) or [""])

    def wanted(id: str) -> bool:
        commit = repo.objects.commit(id)
        return (
            not options.has("no-merges" if len(commit.parents) > 1 else "merges")
            and since <= commit.committer.when <= until
            and holds("author", commit.author.who)
            and holds("grep", commit.message)
            and (
                not (paths or options.has("diff-filter"))
                or bool(changes_in(repo, id, paths, options))
            )
        )

    ids = [id for id in walk(repo, words, options) if wanted(id)]
    ids = ids[: options.number("max-count", len(ids))]
    return ids[::-1] if options.has("reverse") else ids, paths


def log(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(spell_out_not(arguments), SELECTION + _LOOKS + "follow full-history")
    ids, paths = chosen(repo, options)
    patches = (render(repo, changes_in(repo, id, paths, options), options) for id in ids)
    _print(
        repo,
        {id: _entry(repo, id, patch, options) for id, patch in zip(ids, patches, strict=True)},
        options,
    )


def show(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, _LOOKS + "n|max-count=")
    words, paths = options.words, options.paths or []
    if not any(":" in word for word in words):
        words, paths = revisions_and_paths(repo, options)
    for word in words or ["HEAD"]:
        if ".." in word.partition(":")[0]:
            raise unsupported("showing a range")
        if not (id := lookup(repo, word)):
            raise unknown(word)
        kind, data = repo.objects[id]
        if kind == "blob":
            repo.out.append(text(data))
            continue
        if kind == "tag":
            repo.say(f"tag {word}\n", text(data).partition("\n\n")[2])
        id = resolve(repo, word)
        patch = render(repo, changes_in(repo, id, paths, options), options, "patch")
        _print(repo, {id: _entry(repo, id, patch, options)}, options)


def diff(repo: Repository, arguments: list[str]) -> int:
    options = repo.parse(arguments, DIFF_OPTIONS + "staged|cached quiet exit-code R")
    (words, paths), files = revisions_and_paths(repo, options), repo.objects.files
    if len(words) > 2:
        raise unsupported("a diff of more than two revisions")
    if len(words) == 2 or (words and ".." in words[0]):
        span = "..".join(words)
        one, other = ends(repo, span)
        old, new = (
            files(repo.objects.merge_base(one, other) if "..." in span else one),
            files(other),
        )
    else:
        old = files(resolve(repo, words[0]) if words else repo.tip)
        new = repo.index if options.has("cached") else repo.work_files(repo.index)
        old = old if words or options.has("cached") else repo.index
    old, new = (new, old) if options.has("R") else (old, new)
    changes = select(repo, old, new, paths, options)
    if not options.has("quiet"):
        repo.out.append(render(repo, changes, options, "patch"))
    return int(bool(changes) and options.has("quiet", "exit-code"))


def blame(repo: Repository, arguments: list[str]) -> None:
    """Of a committed file. A rename is not followed."""
    *named, typed = repo.parse(arguments, "").operands(1, 2)
    objects, path, tip = repo.objects, repo.inner(typed), resolve(repo, (named or ["HEAD"])[0])
    if not (entry := objects.files(tip).get(path)):
        raise fatal(f"no such path '{path}' in {(named or ['HEAD'])[0]}")
    if not named and repo.tree.entry(path) != entry:
        raise unsupported("blaming uncommitted changes (name HEAD)")
    blamed: dict[str, tuple[list[bytes], list[str]]] = {}  # by commit: the lines, and their origins
    for id in objects.only_in(tip, None):
        found = objects.files(id).get(path)
        lines = objects.data(found.id).splitlines() if found else []
        if len(lines) > 2000:  # comparing them could take minutes
            raise unsupported("blaming so long a file")
        origins = [id] * len(lines)
        for parent in reversed(objects.commit(id).parents):
            old, theirs = blamed[parent]
            for start, at, size in SequenceMatcher(None, old, lines).get_matching_blocks():
                origins[at : at + size] = theirs[start : start + size]
        blamed[id] = lines, origins
    names = [objects.commit(id).author.who.partition(" <")[0] for id in origins]
    wide, digits = max(map(len, names), default=0), len(str(len(lines)))
    for number, (line, id, name) in enumerate(zip(lines, origins, names, strict=True), 1):
        commit = objects.commit(id)
        mark, when = "^" * (not commit.parents) + id, _date(repo, commit.author.when, "iso")
        repo.say(f"{mark[:8]} ({name:{wide}} {when} {number:{digits}}) {text(line)}")


def reflog(repo: Repository, arguments: list[str]) -> None:
    if arguments[:1] == ["expire"]:
        _expire(repo, repo.parse(arguments[1:], "expire= expire-unreachable= all"))
        return
    options = repo.parse(arguments[arguments[:1] == ["show"] :], "n|max-count= all oneline")
    name = (options.operands(0, 1) or ["HEAD"])[0]
    ref = name if name == "HEAD" else ref_of(repo, name)
    if not ref:
        raise unknown(name)
    logs = repo.store.logs
    lines = [
        f"{id[:7]} {ref if options.has('all') else name}@{{{at}}}: {why}"
        for ref in (sorted(logs) if options.has("all") else [ref])
        for at, (id, why) in enumerate(logs.get(ref, ()))
    ]
    repo.say(*lines[: options.number("max-count", len(lines))])


def _expire(repo: Repository, options: Options) -> None:
    times, logs = options.all("expire") + options.all("expire-unreachable"), repo.store.logs
    if not times or set(times) - {"now", "all"}:
        raise unsupported("expiring a reflog at any time but 'now'")
    named = [name if name == "HEAD" else ref_of(repo, name) for name in options.operands()]
    for ref in [ref for ref in logs if options.has("all") or ref in named]:
        tips = [repo.tip, *repo.refs.values()] if ref == "HEAD" else [repo.refs.get(ref)]
        alive = set() if options.has("expire") else repo.objects.ancestors(*tips)
        logs[ref] = tuple(entry for entry in logs[ref] if entry[0] in alive)
