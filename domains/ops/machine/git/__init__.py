"""Git, over dulwich's objects. A repository is three files: HEAD, config and the store."""

from .dispatch import git
from .recovery import recoverable, stash_count, subjects, tree_at
from .store import STORE

__all__ = ["STORE", "git", "recoverable", "stash_count", "subjects", "tree_at"]
