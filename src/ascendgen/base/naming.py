"""Names in the style of the vendor's code, and the name that a misspelt one stands for."""

from collections.abc import Iterable
from itertools import islice

_MOST_COMPARED = 400
_LONGEST_COMPARED = 128


def lower_camel(name: str) -> str:
    """`grad_output` and `P_MODE` as the vendor would name variables: `gradOutput` and `pMode`."""
    camel = upper_camel(name)
    return f"value{camel}" if camel[:1].isdigit() else camel[:1].lower() + camel[1:]


def upper_camel(name: str) -> str:
    words = [word.lower() if word.isupper() else word for word in name.split("_")]
    return "".join(word[:1].upper() + word[1:] for word in words) or name


def closest(word: str, known: Iterable[str]) -> str | None:
    """In any letter case. Of two names that differ only in that, the earlier."""
    from difflib import get_close_matches  # only a faulty spec pays for the import

    by_lower = {name.lower(): name for name in reversed(list(islice(known, _MOST_COMPARED)))}
    matches = get_close_matches(word[:_LONGEST_COMPARED].lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None
