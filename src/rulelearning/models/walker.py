"""One set of rules on streams: the kernel's inputs, put together."""

from __future__ import annotations

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.data.streams import Streams
from rulelearning.engine import inputs, threads
from rulelearning.games.solutions.replies import TIE
from rulelearning.models.layout import Layout
from rulelearning.models.tables import Tabler

_NOTHING = np.empty((0, 0))


def _history(streams: Streams, wants_nash: bool) -> inputs.History:
    sides, actions = streams.sides, streams.counts.shape[1]
    matrices, nash = np.zeros((len(sides), 2, actions, actions)), np.zeros((len(sides), actions))
    for i, side in enumerate(sides):
        own, others = side.matrix.shape
        matrices[i, 0, :own, :others], matrices[i, 1, :others, :own] = side.matrix, side.other.matrix
        if wants_nash:
            nash[i, :own] = side.nash_payoffs
    new_game = streams.side != np.roll(streams.side, 1)
    return inputs.History(
        starts=streams.starts,
        side=streams.side,
        opens=(streams.opens_run * np.where(new_game, inputs.NEW_GAME, inputs.NEW_RUN)).astype(np.int8),
        shown=streams.shown,
        own=streams.own_role,
        earned=streams.earned,
        counts=streams.counts,
        sizes=np.array([side.matrix.shape for side in sides], dtype=np.int64),
        matrices=matrices,
        ties=np.array([TIE * (side.other.high - side.other.low) for side in sides]),
        nash=nash,
    )


class Walker:
    """Walks the streams at any working values. With `in_step`, it does so while they are being simulated."""

    def __init__(self, layout: Layout, streams: Streams, *, in_step: bool = False) -> None:
        self.layout, self.streams = layout, streams
        self.tabler = Tabler(layout, streams, in_step=in_step)
        self.history = _history(streams, inputs.NASH in layout.kinds)
        members = [source.members for source in self.tabler.rules]
        self.plan = layout.plan(members, streams.own_role is not streams.shown)
        self._lengths: dict[bool, int] = {}

    def results(self) -> inputs.Results:
        """Room for terms and predictions alone."""
        cells, actions = self.streams.counts.shape
        no_scores = np.empty((cells, 0, 0))
        return inputs.Results(np.empty(cells), np.empty((cells, actions)), no_scores, _NOTHING, _NOTHING)

    def memory_length(self, values: Floats, out: inputs.Results) -> int:
        slopes = out.scores.size > 0
        if slopes not in self._lengths:
            self._lengths[slopes] = threads.memory_length(self.history, self.plan, self.tabler.tables, values, out)
        return self._lengths[slopes]

    def walk(self, working: Floats, jobs: int = 1) -> inputs.Results:
        """Terms and predictions."""
        return self._fill(self.results(), working, jobs)

    def score(self, working: Floats, jobs: int = 1, *, by_action: bool = False) -> inputs.Results:
        """Those, and the slopes by slot: of each term, or of each action's ln p̂."""
        cells, actions = self.streams.counts.shape
        scores = np.empty((cells, actions if by_action else 1, self.layout.n_slots))
        return self._fill(self.results()._replace(scores=scores), working, jobs)

    def shares(self, working: Floats, *, in_grid: bool = False) -> inputs.Results:
        """Terms, predictions and φ of the mixture's rows; and, if asked, of every rule in the grid."""
        cells, plan = len(self.streams.counts), self.plan
        rows = inputs.HERD_ROWS + len(plan.thetas) + len(plan.rules)
        rules = len(plan.digits) * len(plan.nus) * len(plan.thetas) if in_grid else 0
        out = self.results()._replace(row_shares=np.zeros((cells, rows)), grid_shares=np.zeros((cells, rules)))
        return self._fill(out, working, 1)

    def _fill(self, out: inputs.Results, working: Floats, jobs: int) -> inputs.Results:
        values = self.layout.slots(working)
        tables = self.tabler.whole(values, out.scores.size > 0)
        threads.walk_streams(self.history, self.plan, tables, values, out, self.memory_length(values, out), jobs)
        return out
