"""Tell what a model said from what it only thought."""

import re

_TAGS = ("think(?:ing)?", "thoughts?", "reasoning", "reflection", "scratchpad", "analysis")
# What opens a thought, and what closes that kind.
_MARKS = (
    *((rf"<(?:\w+:)?{tag}(?:\s[^<>]{{0,80}})?>", rf"</(?:\w+:)?{tag}>") for tag in _TAGS),
    (r"\[think\]", r"\[/think\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|(?:begin_of_thought|start_thinking)\|>", r"<\|(?:end_of_thought|end_thinking)\|>"),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (  # gpt-oss, also from a server that drops special tokens
        r"<\|channel\|>(?:analysis|commentary)|\Aanalysis(?=(?-i:[A-Z{]))",
        r"<\|channel\|>final(?:\s*<\|constrain\|>\w*)?\s*<\|message\|>|assistantfinal",
    ),
)
# Group 2n + 1 opens kind n, and the next closes it. The look-ahead only makes the search quick.
_MARK = re.compile(
    rf"(?=[<\[◁a])(?:{'|'.join(f'({mark})' for kind in _MARKS for mark in kind)})", re.IGNORECASE
)
_UNFENCED = r"(?:[^`]++|`(?!``))*+"
_FENCED = re.compile(  # a draft inside it may have a fence of its own
    rf"```(?:thinking|thought|reasoning)\b{_UNFENCED}"
    rf"(?:```\w{_UNFENCED}(?:```|\Z){_UNFENCED})*+(?:```|\Z)",
    re.IGNORECASE,
)


def split_reasoning(text: str) -> tuple[str, str]:
    """The thoughts, and the rest. A chat template may have opened the first thought itself."""
    fenced, text = "".join(_FENCED.findall(text)), _FENCED.sub("", text)
    start, stop = _said(text)
    return fenced + text[:start] + text[stop:], text[start:stop]


def ends_mid_thought(text: str) -> bool:
    return _said(text)[1] < len(text)


def _said(text: str) -> tuple[int, int]:
    """After the last thought that closed, up to one that never does."""
    start, stop, closer = 0, len(text), None
    for mark in _MARK.finditer(text):
        group = mark.lastindex or 0
        if closer is None and group % 2:
            stop, closer = mark.start(), group + 1
        elif closer in (None, group):  # inside a thought, marks of other kinds are only its text
            start, stop, closer = mark.end(), len(text), None
    return start, stop
