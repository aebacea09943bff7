"""Tell what a model said from what it only thought."""

import re

_TAGS = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPENS = (
    rf"<{_TAGS}(?:\s[^<>]{{0,80}})?>",
    r"\[think\]",  # Mistral
    r"◁think▷",  # Kimi
    r"<\|(?:begin_of_thought|start_thinking)\|>",
    r"<\|channel>thought",  # Gemma
    r"<\|channel\|>(?:analysis|commentary)",  # gpt-oss
    r"\Aanalysis(?=(?-i:[A-Z{]))",  # the same, from a server that drops special tokens
)
_CLOSES = (
    rf"</{_TAGS}>",
    r"\[/think\]",
    r"◁/think▷",
    r"<\|(?:end_of_thought|end_thinking)\|>",
    r"<channel\|>",
    r"<\|channel\|>final(?:\s*<\|constrain\|>\w*)?\s*<\|message\|>",
    r"assistantfinal",
)
_OPEN = re.compile("|".join(_OPENS), re.IGNORECASE)
_CLOSE = re.compile("|".join(_CLOSES), re.IGNORECASE)
_FENCED = re.compile(r"```(?:thinking|thought|reasoning)\b.*?(?:```|\Z)", re.IGNORECASE | re.DOTALL)


def split_reasoning(text: str) -> tuple[str, str]:
    """The thoughts, and the rest. A chat template may have opened the first thought itself."""
    unfenced = _FENCED.sub("", text)
    start = max((close.end() for close in _CLOSE.finditer(unfenced)), default=0)
    unclosed = _OPEN.search(unfenced, start)
    said = unfenced[start : unclosed.start() if unclosed else None]
    return text.replace(said, "", 1), said
