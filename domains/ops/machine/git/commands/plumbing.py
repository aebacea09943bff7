"""The small commands: init, config, gc, and those that scripts ask about revisions."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from ...invocation import Failure
from ..config import normal_key, write_config
from ..objects import text
from ..options import fatal, unsupported
from ..repository import Repository, check_new_ref
from ..revisions import ends, lookup, ref_of, resolve, spell_out_not, unknown
from ..store import HEADS, STORE, Store, short_name
from .log import SELECTION, chosen, fill

# for-each-ref's fields, as formats of log.
_OF_COMMIT = {"subject": "%s", "authorname": "%an", "committername": "%cn"} | {
    f"{role}date{style}": f"%{role[0]}{code}"
    for role in ("author", "committer")
    for style, code in {"": "d", ":short": "s", ":iso": "i", ":relative": "r"}.items()
}


def init(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "b|initial-branch= q|quiet")
    root, fs = repo.call.path((options.operands(0, 1) or ["."])[0]), repo.call.fs
    if fs.exists(f"{root}/{STORE}"):
        if not fs.exists(f"{root}/.git/HEAD"):
            fs.write_file(f"{root}/.git/HEAD", f"ref: {HEADS}main\n".encode())
        repo.say(f"Reinitialized existing Git repository in {root}/.git/")
        return
    head = HEADS + (options.get("initial-branch") or repo.setting("init.defaultbranch", "main"))
    check_new_ref(Store(), head)
    repo.begin(root, Store(head=head))
    repo.say(f"Initialized empty Git repository in {root}/.git/")


def config(repo: Repository, arguments: list[str]) -> int:
    options = repo.parse(arguments, "global local get unset l|list")
    words = options.operands(
        0 if options.has("list") else 1, 1 if options.has("get", "unset") else 2
    )
    writing = options.has("unset") or len(words) == 2
    if options.has("global"):
        settings = repo.global_config
    elif not repo.find() and (writing or options.has("local")):
        raise fatal("not in a git directory")
    else:
        settings = repo.config if writing or options.has("local") else repo.settings()
    if options.has("list"):
        repo.say(*(f"{key}={value}" for key, value in settings.items()))
        return 0
    key = normal_key(words[0])
    if len(words) == 2:
        settings[key] = words[1]
    elif key not in settings:
        return 5 if writing else 1
    elif writing:
        del settings[key]
    else:
        repo.say(settings[key])
    if writing and options.has("global"):
        repo.call.fs.write_file(repo.global_path, write_config(settings))
    return 0


def gc(repo: Repository, arguments: list[str]) -> None:
    # By default git spares young objects, and these have no age.
    if repo.parse(arguments, "prune? aggressive auto q|quiet").get("prune") in ("now", "all"):
        repo.store.objects = repo.store.kept()


def rev_parse(repo: Repository, arguments: list[str]) -> int:
    answers = {
        "show-toplevel": repo.root,
        "git-dir": ".git" if repo.call.cwd == repo.root else f"{repo.root}/.git",
        "is-inside-work-tree": "true",
        "is-bare-repository": "false",
    }
    options = repo.parse(
        arguments, "short? abbrev-ref symbolic-full-name verify q|quiet " + " ".join(answers)
    )
    repo.say(*(answers[name] for name in options.values if name in answers))
    length = (
        40
        if not options.has("short")
        else options.number("short", 7)
        if options.get("short")
        else 7
    )
    for word in options.words:
        if not (id := lookup(repo, word)):
            if options.has("quiet"):
                return 1
            raise fatal("Needed a single revision") if options.has("verify") else unknown(word)
        if options.has("abbrev-ref", "symbolic-full-name"):
            ref = ref_of(repo, word) or ""
            repo.say(short_name(ref) if options.has("abbrev-ref") else ref)
        else:
            repo.say(id[:length])
    return 0


def rev_list(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(spell_out_not(arguments), SELECTION + "count left-right")
    if not options.words and not options.has("all", "branches", "remotes", "tags"):
        raise Failure("usage: git rev-list [<options>] <commit>... [--] [<path>...]", 129)
    ids = chosen(repo, options)[0]
    if not options.has("left-right"):
        repo.say(*[str(len(ids))] if options.has("count") else ids)
        return
    if len(options.words) != 1 or "..." not in options.words[0]:
        raise unsupported("--left-right without A...B")
    left = repo.objects.ancestors(ends(repo, options.words[0])[0])
    if options.has("count"):
        repo.say(f"{len(left & {*ids})}\t{len({*ids} - left)}")
    else:
        repo.say(*(f"{'<' if id in left else '>'}{id}" for id in ids))


def for_each_ref(repo: Repository, arguments: list[str]) -> None:
    options, objects = repo.parse(arguments, "format= sort= count="), repo.objects
    form = options.get("format", "%(objectname) %(objecttype)\t%(refname)")

    def value(ref: str, field: str) -> str:
        id, upstream = repo.refs[ref], repo.upstream(ref.removeprefix(HEADS))
        own = {"refname": ref, "objectname": id, "upstream": upstream}
        own |= {f"{name}:short": short_name(full) for name, full in own.items()}
        own |= {"objectname:short": id[:7], "objecttype": objects[id][0]}
        if field not in own and field not in _OF_COMMIT:
            raise unsupported(f"the field '{field}'")
        if field in own or objects[id][0] != "commit":
            return own.get(field, "")
        return fill(repo, id, _OF_COMMIT[field], options)

    refs = [
        ref
        for ref in sorted(repo.refs)
        if any(
            f"{ref}/".startswith(f"{pattern.rstrip('/')}/")
            or (fnmatchcase(ref, pattern) and ref.count("/") == pattern.count("/"))
            for pattern in options.words or ["refs"]
        )
    ]
    for key in options.all("sort"):
        field = re.sub("date$", "date:iso", key.removeprefix("-"))
        refs.sort(key=lambda ref: value(ref, field), reverse=key.startswith("-"))
    for ref in refs[: options.number("count", len(refs))]:
        parts = re.split(r"%\(([^()]*)\)", form)
        repo.say("".join(value(ref, part) if at % 2 else part for at, part in enumerate(parts)))


def merge_base(repo: Repository, arguments: list[str]) -> int:
    options = repo.parse(arguments, "is-ancestor")
    one, other = (resolve(repo, word) for word in options.operands(2, 2))
    if options.has("is-ancestor"):
        return int(one not in repo.objects.ancestors(other))
    repo.say(*filter(None, [repo.objects.merge_base(one, other)]))
    return int(not repo.out)


def ls_tree(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "r name-only")
    name, *specs = options.operands(1)
    commit = resolve(repo, name)
    files = repo.objects.files(commit)
    if not options.has("r"):
        if specs or repo.inner("."):
            raise unsupported("ls-tree of a path without -r")
        files = dict(repo.objects.entries(repo.objects.commit(commit).tree))
    for path in repo.matching(specs or ["."], files):
        mode, id = files[path]
        about = f"{mode:06o} {repo.objects[id][0]} {id}\t"
        repo.say(about * (not options.has("name-only")) + repo.shown(path))


def cat_file(repo: Repository, arguments: list[str]) -> None:
    options = repo.parse(arguments, "p t e")
    name = options.operands(1, 1)[0]
    if not (id := lookup(repo, name)):
        raise fatal(f"Not a valid object name {name}")
    kind, data = repo.objects[id]
    if options.has("t"):
        repo.say(kind)
    elif options.has("p") and kind == "tree":
        raise unsupported("printing a tree")
    elif options.has("p"):
        repo.out.append(text(data))
