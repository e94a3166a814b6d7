"""The forms that options' values take."""

import re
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


def condition(text: str) -> tuple[str, str]:
    """FIELD=VALUE, or a comparison such as period>=5, whose sign stays with the value."""
    if not (found := re.fullmatch(r"(?s)\s*([^=<>]*?[^=<>!\s])\s*(?:==?|(?=[<>]|!=))(.*)", text)):
        raise ArgumentTypeError(f'"{text}" is not of the form FIELD=VALUE. Put quotation marks around "period>=5"')
    if reversed_sign := re.match(r"\s*=([<>])(?!=)(.*)", text[found.end(1) :]):
        strict, weak = (f'"{found[1]}{reversed_sign[1]}{equals}{reversed_sign[2]}"' for equals in ("", "="))
        raise ArgumentTypeError(f'"{text}" may mean {weak} or {strict}. Write one of those')
    return found[1], found[2]


def run_order(text: str) -> tuple[str, str]:
    session, _, runs = text.rpartition("=")
    return session.strip(), runs


def _for_argparse(read: Callable[[str], Value]) -> Callable[[str], Value]:
    def checked(text: str) -> Value:
        try:
            return read(text)
        except ModelError as error:
            raise ArgumentTypeError(str(error).rstrip(".")) from None

    return checked


pair, numbers = _for_argparse(pairs.pair), _for_argparse(pairs.numbers)
