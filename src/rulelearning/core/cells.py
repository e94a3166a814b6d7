"""What a user typed in a cell or a table, as a name or as a number."""

import math
from numbers import Real

import numpy as np

MISSING = -1
"""The index of a blank cell, and so of a choice that was not made."""


def label(value: object) -> str:
    """A name as text, without the spaces around it. The numbers 1 and 1.0 are both "1"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def number(value: object) -> float:
    """A number, or text that spells one with a decimal point; NaN for anything else."""
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return math.nan
    try:
        return math.nan if "_" in str(value) else float(str(value).replace("−", "-"))
    except ValueError:
        return math.nan
