"""The forms that options' values take."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterable
from typing import TypeVar

from rulelearning.core.errors import ModelError

Value = TypeVar("Value")


def whole(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.strip().isdecimal() and int(text) >= least):
            raise ArgumentTypeError(f'"{text}" is not a whole number, {least} or more')
        return int(text)

    return number


def counts(text: str) -> list[int]:
    return [whole(1)(part) for part in text.split(",")]


def pair(text: str) -> tuple[str, str]:
    """NAME=VALUE, where the value may be empty or hold commas."""
    name, sign, value = text.partition("=")
    if not (name.strip() and sign):
        raise ArgumentTypeError(f'"{text}" is not of the form NAME=VALUE')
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
            raise ArgumentTypeError(f'{name} is "{value}", which is not a number')
        found.append((name, number))
    return found


def mapping(option: str, pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """A repeated option's pairs. None of them is dropped in silence."""
    found: dict[str, Value] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise ModelError(f"{option} gives {name} twice, as {found[name]} and {value}. Give it once.")
    return found
