"""Lay runs out in vector lanes, and call a kernel on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from rulelearning.core.arrays import Floats, Ints, counting, offsets
from rulelearning.engine import threads
from rulelearning.engine.single_rule.assembly import LANES
from rulelearning.engine.single_rule.graph import Node, Program
from rulelearning.engine.single_rule.kernel import Kernel

_WORK_PER_THREAD = 100_000
"""Vector operations that take about as long as waking a thread twice."""


def _aligned(size: int) -> Floats:
    """Room that starts on a cache line."""
    room = np.empty(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size]


class Tables:
    """Room for a program's results. Each table is followed by a spare row, for idle lanes."""

    def __init__(self, program: Program, rows: int) -> None:
        self.rows, self.memory, start = rows, np.empty((rows + 1) * sum(program.widths)), 0
        self.tables: list[Floats] = []
        for width in program.widths:
            self.tables.append(self.memory[start : start + rows * width].reshape(rows, width))
            start += (rows + 1) * width


class Blocks:
    """Runs in blocks of one game and of like lengths, with their columns as [period, column, lane]."""

    def __init__(
        self,
        runs: Ints,
        games: Ints,
        firsts: Ints,
        lengths: Ints,
        starts: Ints,
        columns: Sequence[Node],
        constants: Floats,
    ) -> None:
        """Each of the `runs` has a row of `constants`, a first cell, and a first row of results by cell."""
        order = np.lexsort((firsts, -lengths, games))
        sizes = np.bincount(games)
        padded = -(-sizes // LANES) * LANES
        # An idle lane copies the one before it, with a length of 0.
        rank, size = counting(padded), np.repeat(sizes, padded)
        lanes = order[np.repeat(offsets(sizes)[:-1], padded) + np.minimum(rank, size - 1)].reshape(-1, LANES)
        # Blocks of the same runs at other values, such as the draws of an integral, share their columns.
        new = np.diff(firsts[lanes], axis=0, prepend=-1).any(axis=1)
        distinct, periods = lanes[new], lengths[lanes[:, 0]]
        own_firsts, own_lengths = (np.repeat(of[distinct], periods[new], axis=0) for of in (firsts, lengths))
        self._cells = own_firsts + np.minimum(counting(periods[new])[:, None], own_lengths - 1)
        ends = np.cumsum([0, *(column.width for column in columns)])
        table = _aligned(self._cells.size * ends[-1]).reshape(len(self._cells), ends[-1], LANES)
        self._columns = {
            column: table[:, a:b].swapaxes(1, 2) for column, a, b in zip(columns, ends, ends[1:], strict=False)
        }
        heads = offsets(periods[new])[np.cumsum(new) - 1], games[lanes[:, 0]] * constants.shape[1], periods
        active = (rank < size).reshape(-1, LANES)
        self._blocks = np.column_stack([*heads, lengths[lanes] * active, runs[lanes], starts[lanes]]).astype(
            np.int64, "C"
        )
        self._constants, self._periods = constants, int(periods.sum())
        self._addresses = [array.ctypes.data for array in (self._blocks, table, self._constants)]

    def fill(self, columns: Mapping[Node, Floats]) -> None:
        """From arrays [cell, width]."""
        for column, place in self._columns.items():
            place[...] = columns[column].take(self._cells, axis=0)

    def run(self, kernel: Kernel, values: Floats, out: Tables, jobs: int) -> None:
        """Every run has its own place in `out`, so the results do not depend on the threads."""
        queue, stride = np.zeros(2, np.int64), values.shape[1] * (len(values) > 1)

        def work(wait: bool) -> None:
            scratch = _aligned(kernel.scratch) if kernel.scratch else None
            arrays = values.ctypes.data, out.memory.ctypes.data, None if scratch is None else scratch.ctypes.data
            kernel.function(*self._addresses, *arrays, queue.ctypes.data, len(self._blocks), stride, out.rows, wait)

        threads.share(work, min(jobs, len(self._blocks), self._periods * (kernel.size + 50) // _WORK_PER_THREAD))
