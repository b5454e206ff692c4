"""The words in a heading or a class name."""

import re

_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])")


def words_of(text: str) -> list[str]:
    """In lower case, however they are joined: `days_to_death`, `Days.To.Death`, `daysToDeath`."""
    return [word.casefold() for word in _BREAK.split(text) if word]
