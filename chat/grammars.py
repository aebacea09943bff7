"""The maintained parsers of tool calls that a tokenizer might need, likeliest first."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def grammars(tokenizer: Any) -> Iterator[Any]:
    if own := getattr(tokenizer, "response_template", None):
        yield own
    from trl import chat_template_utils as known

    with suppress(ValueError):
        yield known.add_response_schema(copy.copy(tokenizer)).response_template
    # TRL knows a family only by its template's exact text, and many copy one of these syntaxes.
    yield from (known.qwen3_template, known.qwen3_5_template, known.llama3_template)
