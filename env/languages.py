"""What the scripted user says, in one language."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Language:
    """Each reply has one or more wordings."""

    name: str
    weight: float = 1  # how often a family draws it, against the domain's other languages
    yes: Sequence[str]
    no: Sequence[str]
    fix: Sequence[str]  # {} stands for the right values
    just_look: Sequence[str]  # to a confirmation of a read
    nothing_more: Sequence[str]  # to a question that they cannot answer
    leave: Sequence[str]


ENGLISH = Language(
    name="english",
    yes=("Yes, go ahead.", "Yes, that's right.", "Yes, please do."),
    no=("No, I did not ask for that.", "No, don't do that."),
    fix=("No, that's wrong. It should be {}.", "No, not like that. I meant {}."),
    just_look=("You don't need my permission to look.",),
    nothing_more=("I have nothing to add to what I said.", "I've told you all I know."),
    leave=("Too many questions. Forget it.",),
)
