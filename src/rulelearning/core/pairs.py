"""NAME=VALUE, as options and nulls write it."""

import math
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
    for name, value in map(pair, text.split(",")):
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
