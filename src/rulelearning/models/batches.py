"""Runs that rules written in NumPy can step through together."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from rulelearning.core.arrays import Bools, Floats, Ints, frozen
from rulelearning.data.streams import Streams
from rulelearning.rules.view import GameView, Seen

_SMALL_GAME = 100
"""Games of up to this many cells share a batch, at the cost of a matrix per learner."""
_MOST_NUMBERS = 100_000
"""Periods × runs × actions in a batch, so that its arrays stay in cache."""


@dataclass(eq=False)
class Batch:
    """Runs of like games, padded to one length. Its columns in the engine's tables go period by period."""

    streams: Streams
    cells: Ints
    """[period, run]; a short run repeats its last cell."""
    first_column: int
    start_time: int
    """When its runs start, if they were batched by that."""
    game: GameView = field(init=False)
    _parts: dict[tuple[str, int | None], tuple[Floats, Bools]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.game = GameView(self.streams.sides, self.streams.side[self.cells[0]])

    def columns(self, period: int | None = None) -> slice:
        if period is None:
            return slice(self.first_column, self.first_column + self.cells.size)
        runs = self.cells.shape[1]
        return slice(self.first_column + period * runs, self.first_column + (period + 1) * runs)

    def seen(self, period: int | None) -> Seen:
        """What was seen in one period, or in all, with the periods on a first axis."""
        return Seen(lambda part: self._part(part, period))

    def _part(self, part: str, period: int | None) -> tuple[Floats, Bools]:
        if (part, period) not in self._parts:
            s = self.streams
            source = {"shares": s.shown, "own_shares": s.own_role, "payoffs": s.earned, "choice": s.counts}[part]
            width = (self.game.other if part == "shares" else self.game).n_actions
            cells = self.cells[:, None] if period is None else self.cells[period]
            values = np.moveaxis(np.ascontiguousarray(np.moveaxis(source[cells, :width], -1, 0)), 0, -1)
            if part == "choice":
                with np.errstate(invalid="ignore"):
                    values /= values.sum(axis=-1, keepdims=True)
            known = ~np.isnan(values[..., :1])
            np.copyto(values, 1 / width, where=~known)
            self._parts[part, period] = frozen(values), known
        return self._parts[part, period]


def batch_runs(streams: Streams, *, in_step: bool) -> tuple[list[Batch], Ints]:
    """The batches, and each cell's column. With `in_step`, a batch's runs start at the same time."""
    firsts = np.flatnonzero(streams.opens_run)
    lengths = np.diff(firsts, append=len(streams.side))
    kinds: dict[object, int] = {}
    kind_of_side = [
        kinds.setdefault(side if not side.linear or side.matrix.size > _SMALL_GAME else side.matrix.shape, len(kinds))
        for side in streams.sides
    ]
    times = streams.time[firsts] if in_step else np.zeros_like(firsts)
    # Runs within a factor of two in length go together, which bounds the padding.
    keys = (times * len(kinds) + np.array(kind_of_side)[streams.side[firsts]]) * 64 + np.log2(lengths).astype(int)
    order = np.argsort(keys, kind="stable")
    batches, column, used = [], np.empty(len(streams.side), dtype=np.int64), 0
    for alike in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        periods = np.arange(lengths[alike].max())[:, None]
        most = max(256, _MOST_NUMBERS // (len(periods) * streams.counts.shape[1]))
        for runs in np.array_split(alike, -(-len(alike) // most)):
            cells = firsts[runs] + np.minimum(periods, lengths[runs] - 1)
            real = periods < lengths[runs]
            column[cells[real]] = used + np.flatnonzero(real)
            batches.append(Batch(streams, cells, used, int(times[runs[0]])))
            used += cells.size
    return batches, column
