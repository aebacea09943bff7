"""How India's identifiers are written."""

from pydantic import BeforeValidator, StringConstraints

Upper = BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value)


def ungrouped(value: object) -> object:
    """People write a long number in groups, as 482 913 or 4111-2222."""
    return "".join(value.replace("-", " ").split()) if isinstance(value, str) else value


def digits(count: int) -> StringConstraints:
    return StringConstraints(pattern=rf"^[0-9]{{{count}}}$")
