"""NAME=VALUE, as options and nulls write it."""

import math
import re
from collections.abc import Iterable
from typing import TypeVar

from rulelearning.core.errors import ModelError

Value = TypeVar("Value")


def pair(text: str) -> tuple[str, str]:
    """NAME=VALUE, where the value may be empty or hold commas."""
    name, sign, value = text.partition("=")
    if not (name.strip() and sign):
        raise ModelError(f'"{text}" is not of the form NAME=VALUE.')
    return name.strip(), value


def numbers(text: str) -> list[tuple[str, float]]:
    """NAME=NUMBER,NAME=NUMBER,..."""
    found = []
    # A name such as ewa_delta[A=1,B=2] has signs of its own.
    for part in re.split(r",(?![^\[~]*\])", text):
        name, value = pair(part)
        if re.search(r"[\[~]", name):
            name, _, value = part.strip().rpartition("=")
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ModelError(f'{name} is "{value}", which is not a number. Write NAME=VALUE, as in beta0=1.')
        found.append((name, number))
    return found


def mapping(place: str, pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """None of the pairs is dropped in silence."""
    found: dict[str, Value] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise ModelError(f"{place} gives {name} twice, as {found[name]} and {value}. Give it once.")
    return found
