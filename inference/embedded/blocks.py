"""Which block of the key-value cache holds which tokens. No tensors here."""

from __future__ import annotations

import hashlib
from array import array
from collections import Counter
from collections.abc import Sequence

BLOCK = 16  # tokens


def blocks_for(tokens: int) -> int:
    return -(-tokens // BLOCK)


def extend_keys(keys: list[bytes], namespace: bytes, tokens: Sequence[int]) -> None:
    """Give each full block of `tokens` a key that covers it and everything before it."""
    for start in range(len(keys) * BLOCK, len(tokens) - BLOCK + 1, BLOCK):
        content = array("q", tokens[start : start + BLOCK]).tobytes()
        keys.append(hashlib.sha256((keys[-1] if keys else namespace) + content).digest())


class BlockPool:
    """A fixed number of blocks. Full ones are shared, and kept until the room is needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._empty = list(reversed(range(size)))
        self._idle: dict[int, None] = {}  # full and unused, longest unused first
        self._users: Counter[int] = Counter()
        self._by_key: dict[bytes, int] = {}
        self._key_of: dict[int, bytes] = {}

    @property
    def unused(self) -> int:
        return len(self._empty) + len(self._idle)

    def share(self, keys: Sequence[bytes]) -> list[int]:
        """Hold the blocks of the longest known prefix."""
        blocks = []
        for key in keys:
            if (block := self._by_key.get(key)) is None:
                break
            self._idle.pop(block, None)
            self._users[block] += 1
            blocks.append(block)
        return blocks

    def take(self) -> int:
        if self._empty:
            block = self._empty.pop()
        else:
            block = next(iter(self._idle))
            del self._idle[block], self._by_key[self._key_of.pop(block)]
        self._users[block] = 1
        return block

    def publish(self, key: bytes, block: int) -> None:
        if key not in self._by_key:
            self._by_key[key] = block
            self._key_of[block] = key

    def release(self, blocks: Sequence[int]) -> None:
        for block in reversed(blocks):  # so that a sequence is evicted from its end
            self._users[block] -= 1
            if self._users[block]:
                continue
            if block in self._key_of:
                self._idle[block] = None
            else:
                self._empty.append(block)

    def forget(self) -> None:
        """Stop sharing everything computed so far."""
        self._empty += self._idle
        self._idle.clear()
        self._by_key.clear()
        self._key_of.clear()
