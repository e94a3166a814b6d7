"""A mixture of rules on streams."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rulelearning.core.arrays import Floats, Ints, offsets, places_by, ranges
from rulelearning.data.streams import Streams
from rulelearning.engine import threads
from rulelearning.models.layout import Layout
from rulelearning.models.learner import By, Evaluation
from rulelearning.models.mix import Mix
from rulelearning.models.walker import Walker


class Mixture:
    """See `Learner`."""

    untraced: tuple[str, ...] = ()

    def __init__(self, mix: Mix, streams: Streams, variant: Ints | None = None) -> None:
        self.mix, self.streams, self.layout = mix, streams, Layout(mix, streams.sides)
        self._nus = [i for i, p in enumerate(self.layout.parameters.values()) if p.kind == "nu"]

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.layout, self.streams)

    @property
    def work(self) -> int:
        return len(self.streams.side) * (len(self.walker.plan.digits) + 4)

    def working(self, values: Floats) -> Floats:
        working = values.copy()
        working[self._nus] = [self.mix.grid.height(nu) for nu in values[self._nus].tolist()]
        return working

    def _whole(self, values: Floats, gradient: bool, by: By, jobs: int) -> Evaluation:
        working = self.working(values)
        out = (
            self.walker.score(working, jobs, by_action=by == "action") if gradient else self.walker.walk(working, jobs)
        )
        scores = out.scores
        if gradient:
            jacobian = self.layout.jacobian(working)
            jacobian[:, self._nus] /= [self.mix.grid.nu(height)[1] for height in working[self._nus].tolist()]
            scores = (scores.reshape(-1, len(jacobian)) @ jacobian).reshape(*scores.shape[:2], len(values))
        return Evaluation(out.terms, scores[:, :, None] if by == "action" else scores, out.predictions)

    def evaluate(
        self,
        values: Floats,
        lanes: Ints,
        *,
        gradient: bool = False,
        by: By = "lane",
        precise: bool = True,
        jobs: int = 1,
    ) -> Evaluation:
        starts = self.streams.starts
        lengths = np.diff(starts)[lanes]
        cells = ranges(starts[lanes], lengths)
        distinct, which = (
            (values[:, 0], [0]) if len(values) == 1 else np.unique(values[:, 0], axis=0, return_inverse=True)
        )
        wholes = [self._whole(row, gradient, by, jobs) for row in distinct]
        place = np.repeat(np.broadcast_to(np.ravel(which), len(lanes)), lengths)
        found = Evaluation(*(np.array(parts)[place, cells] for parts in zip(*wholes, strict=True)))
        if by != "lane":
            return found
        return Evaluation(*(np.add.reduceat(part, offsets(lengths)[:-1]) for part in found))

    def player(self, values: Floats) -> Callable[[int], Floats]:
        distinct, which = np.unique(values[:, 0], axis=0, return_inverse=True)
        which, cells = np.broadcast_to(which.ravel(), len(self.streams)), places_by(self.streams.time)
        players = []
        for row in distinct:
            walker, slots = Walker(self.layout, self.streams, in_step=True), self.layout.slots(self.working(row))
            out = walker.results()
            players.append((walker, slots, out, np.empty((len(self.streams), walker.memory_length(slots, out)))))

        def play(time: int) -> Floats:
            for walker, slots, out, memory in players:
                walker.tabler.advance(slots, time)
                threads.walk_period(walker.history, walker.plan, walker.tabler.tables, slots, out, memory, time)
            predicted = np.array([out.predictions[cells[time]] for _, _, out, _ in players])
            return np.asarray(predicted[which[self.streams.stream[cells[time]]], np.arange(len(cells[time]))])

        return play
