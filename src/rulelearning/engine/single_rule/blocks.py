"""Lay runs out in vector lanes, and call a kernel on them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rulelearning.core.arrays import Floats, Ints, counting, offsets
from rulelearning.engine.single_rule.assembly import LANES
from rulelearning.engine.single_rule.kernel import Kernel

_WORK_PER_THREAD = 200_000
"""Vector operations that take about as long as waking a thread twice."""


def _aligned(size: int) -> Floats:
    """Room that starts on a cache line."""
    room = np.empty(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size]


class Blocks:
    """Runs in blocks of one game and of like lengths, with their columns as [period, column, lane]."""

    def __init__(
        self,
        runs: Ints,
        games: Ints,
        firsts: Ints,
        lengths: Ints,
        starts: Ints,
        columns: Sequence[Floats],
        constants: Floats,
    ) -> None:
        """Each of the `runs` has a row of `constants`, a first cell in the `columns`, and a first row of results."""
        order = np.lexsort((firsts, -lengths, games))
        sizes = np.bincount(games)
        padded = -(-sizes // LANES) * LANES
        # An idle lane copies the one before it, with a length of 0.
        rank, size = counting(padded), np.repeat(sizes, padded)
        lanes = order[np.repeat(offsets(sizes)[:-1], padded) + np.minimum(rank, size - 1)].reshape(-1, LANES)
        # Blocks of the same runs at other values, such as the draws of an integral, share their columns.
        new = np.diff(firsts[lanes], axis=0, prepend=-1).any(axis=1)
        distinct, periods = lanes[new], lengths[lanes[:, 0]]
        of_row = np.repeat(distinct, periods[new], axis=0)
        cells = firsts[of_row] + np.minimum(counting(periods[new])[:, None], lengths[of_row] - 1)
        ends = offsets(np.array([column.shape[1] for column in columns]))
        self._columns = _aligned(len(cells) * ends[-1] * LANES).reshape(len(cells), -1, LANES)
        for column, start, end in zip(columns, ends, ends[1:], strict=False):
            self._columns[:, start:end] = column.take(cells, axis=0).swapaxes(1, 2)
        heads = offsets(periods[new])[np.cumsum(new) - 1], games[lanes[:, 0]] * constants.shape[1], periods
        active = (rank < size).reshape(-1, LANES)
        self._blocks = np.column_stack([*heads, lengths[lanes] * active, runs[lanes], starts[lanes]]).astype(np.int64)
        self._constants, self._periods = constants, int(periods.sum())
        self._addresses = [array.ctypes.data for array in (self._blocks, self._columns, self._constants)]

    def run(self, kernel: Kernel, values: Floats, out: Floats, rows: int, jobs: int) -> None:
        """Every run has its own place in `out`, so the results do not depend on the threads."""
        queue, stride = np.zeros(2, np.int64), values.shape[1] * (len(values) > 1)

        def work(wait: bool) -> None:
            scratch = _aligned(kernel.scratch) if kernel.scratch else None
            arrays = values.ctypes.data, out.ctypes.data, None if scratch is None else scratch.ctypes.data
            kernel.function(*self._addresses, *arrays, queue.ctypes.data, len(self._blocks), stride, rows, wait)

        work(True)
