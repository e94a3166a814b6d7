"""Array types, and index arithmetic on ragged arrays that are stored end to end."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Labels = NDArray[np.object_]


def offsets(lengths: Ints) -> Ints:
    """Where each piece starts, followed by the total length."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, joined."""
    ends = offsets(lengths)
    return np.arange(ends[-1]) + np.repeat(starts - ends[:-1], lengths)


def counting(lengths: Ints) -> Ints:
    """0, 1, 2, ... afresh for each length."""
    return ranges(np.zeros_like(lengths), lengths)


def places_by(keys: Ints) -> list[Ints]:
    """The places of each key, from 0 to the largest, in order."""
    narrow = keys.astype(np.uint16) if keys.max() < 2**16 else keys  # NumPy sorts these in linear time.
    order = np.argsort(narrow, kind="stable")
    return [order[start:end] for start, end in pairwise(offsets(np.bincount(keys)).tolist())]


def frozen(array: Floats) -> Floats:
    """Read-only, so that code which changes a shared array fails at once."""
    array.flags.writeable = False
    return array
