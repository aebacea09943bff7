"""Guesses at the tokens that a sequence will write next, so that one pass can check several.

An action is mostly fixed syntax, or copies an earlier action or result. So the guess is whatever
followed the last time that the same few tokens were seen. A wrong guess costs time and nothing
else: every token is still sampled from the model, with the same random draw.
"""

from __future__ import annotations

from collections.abc import Sequence

# How many tokens must match, and how many are then guessed. Few sizes, since attention is computed
# for all the guesses of one size together.
MATCHED_AND_GUESSED = ((12, 7), (6, 7), (3, 3))
REMEMBERED_TOKENS = 30_000
_LEAD_IN = 4  # tokens of the prompt that are remembered with a turn


class Guesser:
    """Tokens are held as the characters of a string, which Python searches quickly."""

    def __init__(self) -> None:
        self._recent_turns = ""

    def remember(self, tokens: Sequence[int], written: int) -> None:
        turn = _text(tokens[-written - _LEAD_IN :])
        self._recent_turns = (self._recent_turns + turn)[-REMEMBERED_TOKENS:]

    def guess(self, tokens: Sequence[int], most: int) -> list[int]:
        own = _text(tokens)
        for matched, guessed in MATCHED_AND_GUESSED:
            for text in (own, self._recent_turns) if guessed <= most else ():
                if (at := text.rfind(own[-matched:], 0, -guessed)) >= 0:
                    return list(map(ord, text[at + matched :][:guessed]))
        return []


def _text(tokens: Sequence[int]) -> str:
    return "".join(map(chr, tokens))
