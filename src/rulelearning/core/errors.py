"""The two errors that users see. A message names the place, the value and the way out."""

import difflib
from collections.abc import Iterable


class DataError(ValueError):
    """Choices, games, a design or a saved file that cannot be used as they are."""


class ModelError(ValueError):
    """A model, rule, parameter or option that cannot be used as it is."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names joined by commas, cut short where there are many."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    """The way out for a misspelt name: the nearest known one, then all of them."""
    names = list(known)
    near = difflib.get_close_matches(name.lower(), names, n=1)
    guess = f'Did you mean "{near[0]}"? ' if near else ""
    return f"{guess}Choose from: {listing(names, 30) or 'none'}."
