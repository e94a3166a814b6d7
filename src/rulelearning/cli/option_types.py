"""The forms that options' values take."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import TypeVar

from rulelearning.core import pairs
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


def _for_argparse(read: Callable[[str], Value]) -> Callable[[str], Value]:
    def checked(text: str) -> Value:
        try:
            return read(text)
        except ModelError as error:
            raise ArgumentTypeError(str(error).rstrip(".")) from None

    return checked


pair, numbers = _for_argparse(pairs.pair), _for_argparse(pairs.numbers)
