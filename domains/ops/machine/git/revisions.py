"""From what is typed, such as HEAD~2, stash@{1} or main..origin/main, to commits."""

from __future__ import annotations

import re

from ..invocation import Failure
from .options import Options, fatal, unsupported
from .repository import Repository
from .store import HEADS

_REVISION = re.compile(r"([^~^]+)((?:\^\{(?:commit)?\}|[~^]\d{0,6})*)")


def ref_of(repo: Repository, name: str) -> str | None:
    if name in ("HEAD", "@"):
        return repo.store.head if repo.branch else "HEAD"
    if name in ("-", "@{-1}"):
        moves = (why for _, why in repo.store.logs.get("HEAD", ()) if why.startswith("checkout: "))
        before = re.search(r"from (\S+)", next(moves, ""))
        return repo.store.full_name(before[1]) if before else None
    if match := re.fullmatch(r"(.*)@\{(?:u|upstream|push)\}", name):
        branch = repo.branch if match[1] in ("", "HEAD") else match[1]
        if not repo.upstream(branch):
            raise fatal(f"no upstream configured for branch '{branch}'")
        return repo.upstream(branch)
    if name.endswith("/HEAD"):
        name = name.removesuffix("HEAD") + "main"
    return repo.store.full_name(name)


def _named(repo: Repository, name: str) -> str | None:
    if name in ("HEAD", "@"):
        return repo.tip
    if name == "FETCH_HEAD":
        raise unsupported("FETCH_HEAD (try origin/<branch>)")
    if name == "ORIG_HEAD":
        return repo.store.before if repo.store.before in repo.objects else None
    if match := re.fullmatch(r"(.*)@\{(\d{1,6})\}", name):
        ref = "HEAD" if match[1] == "HEAD" else ref_of(repo, match[1] or "HEAD")
        log = repo.store.logs.get(ref or "", ())
        return log[int(match[2])][0] if int(match[2]) < len(log) else None
    if ref := ref_of(repo, name):
        return repo.refs.get(ref)
    if "@{" in name and name != "@{-1}":
        raise unsupported(f"the revision '{name}'")
    if re.fullmatch(r"[0-9a-f]{4,40}", name):
        found = [id for id in repo.objects if id.startswith(name)]
        return found[0] if len(found) == 1 else None
    return None


def lookup(repo: Repository, revision: str) -> str | None:
    """The id of any kind of object."""
    if ":" in revision:
        name, _, path = revision.partition(":")
        files = repo.objects.files(resolve(repo, name)) if name else repo.index
        path = repo.inner(path) if path.startswith(("./", "../")) else path
        if not path or any(other.startswith(f"{path.rstrip('/')}/") for other in files):
            raise unsupported("naming a folder of a revision (try ls-tree -r)")
        if path not in files:
            raise fatal(f"path '{path}' does not exist in '{name or 'the index'}'")
        return files[path].id
    match = _REVISION.fullmatch(revision)
    if not match or not (id := _named(repo, match[1])):
        return None
    for step, digits in re.findall(r"(\^\{\w*\}|[~^])(\d*)", match[2]):
        id, count = repo.objects.peel(id), 0 if "{" in step else int(digits or 1)
        for which in [0] * count if step == "~" else [count - 1] * bool(count):
            if repo.objects[id][0] != "commit" or which >= len(repo.objects.commit(id).parents):
                return None
            id = repo.objects.commit(id).parents[which]
    return id


def commit_of(repo: Repository, revision: str) -> str | None:
    id = None if ":" in revision else lookup(repo, revision)
    return id if id and repo.objects[id := repo.objects.peel(id)][0] == "commit" else None


def unknown(word: str) -> Failure:
    return fatal(f"ambiguous argument '{word}': unknown revision or path not in the working tree.")


def resolve(repo: Repository, revision: str) -> str:
    if id := commit_of(repo, revision):
        return id
    raise unknown(revision)


def ends(repo: Repository, span: str) -> tuple[str, str]:
    one, other = re.split(r"\.\.\.?", span, maxsplit=1)
    return resolve(repo, one or "HEAD"), resolve(repo, other or "HEAD")


def revisions_and_paths(repo: Repository, options: Options) -> tuple[list[str], list[str]]:
    words = options.words
    if options.paths is not None:
        return words, options.paths
    for at, word in enumerate(words):
        names = re.split(r"\.\.\.?", word.removeprefix("^"), maxsplit=1)
        if word == ".." or not all(commit_of(repo, name or "HEAD") for name in names):
            for path in words[at:]:
                if not re.search(r"[*?]|^:", path) and not repo.call.fs.exists(
                    repo.call.path(path)
                ):
                    raise unknown(path)
            return words[:at], words[at:]
    return words, []


def walk(repo: Repository, words: list[str], options: Options) -> list[str]:
    """The commits that revisions and ranges choose, newest first."""
    objects, wanted, unwanted = repo.objects, list[str | None](), list[str | None]()
    for name in ("all", "branches", "remotes", "tags"):
        prefix = {"all": "refs/", "branches": HEADS}.get(name, f"refs/{name}/")
        if options.has(name):
            side = unwanted if name in options.all("not") else wanted
            side += [*repo.store.under(prefix).values(), repo.tip if name == "all" else None]
    for word in words:
        if ".." in word:
            one, other = ends(repo, word)
            wanted += [one, other]
            unwanted.append(objects.merge_base(one, other) if "..." in word else one)
        elif word.startswith("^"):
            unwanted.append(resolve(repo, word[1:]))
        else:
            wanted.append(resolve(repo, word))
    if not wanted:
        if not repo.tip:
            raise fatal(f"your current branch '{repo.branch}' does not have any commits yet")
        wanted.append(repo.tip)
    return objects.newest_first(objects.ancestors(*wanted) - objects.ancestors(*unwanted))


def spell_out_not(arguments: list[str]) -> list[str]:
    """Options have no order, so `--not main --remotes` becomes `^main --remotes --not=remotes`."""
    if "--not" not in arguments:
        return arguments
    at = arguments.index("--not")
    spelled = arguments[:at]
    for word in arguments[at + 1 :]:
        if word == "--":
            return spelled + arguments[arguments.index("--") :]
        spelled += [word, f"--not={word[2:]}"] if word.startswith("-") else [f"^{word}"]
    return spelled
