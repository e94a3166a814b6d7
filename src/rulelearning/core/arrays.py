"""Array types, and index arithmetic on ragged arrays that are stored end to end."""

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
