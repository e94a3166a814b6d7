"""Evidence and forecasts at a grid's θ. No parameter moves them, so they are tabled once."""

from __future__ import annotations

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.data.streams import Streams
from rulelearning.rules.batches import batch_runs
from rulelearning.rules.families.evidence import EvidenceRule, Forecaster, Herd
from rulelearning.rules.rule import State
from rulelearning.rules.stepping import Stepper


def check_evidence(mean: EvidenceRule, streams: Streams) -> None:
    """Refuse a user's faulty evidence by its name. In the mean rule's sum, one of the wrong shape might pass."""
    for weight in mean.own_evidence:
        stepper, params = Stepper(Forecaster(mean, weight), batch_runs(streams, np.arange(1))[0]), {"theta": 0.5}
        with np.errstate(all="ignore"):
            stepper.play(stepper.start(params), params)


class GridTables:
    """Of whole streams; or, `in_step`, filled by `advance` while the streams are being simulated."""

    def __init__(
        self, mean: EvidenceRule, thetas: Floats, streams: Streams, herd: Floats | None, *, in_step: bool = False
    ) -> None:
        cells, actions = streams.counts.shape
        self.evidence = np.zeros((cells, len(thetas), len(mean.weights), actions))
        """[cell, θ, kind, action]: y less its largest."""
        self._herd = herd
        """[cell, θ, action]: where the herd rules' play is put."""
        self._streams, self._mean, self._params = streams, mean, {"theta": thetas[:, None, None]}
        runs = np.arange(len(streams.run_starts) - 1)
        self._steppers = [Stepper(mean, batch) for batch in batch_runs(streams, runs, in_step=in_step)]
        self._states: dict[Stepper, State] = {}
        with np.errstate(all="ignore"):
            while self._steppers and not in_step:
                stepper = self._steppers.pop()
                self._put(stepper, stepper.history(self._params), slice(None))

    def _put(self, stepper: Stepper, state: State, periods: slice) -> None:
        batch = stepper.batch
        real = batch.real[periods]
        cells, shape = (
            batch.cells[periods][real],
            (len(real), self.evidence.shape[1], real.shape[1], batch.game.n_actions),
        )

        def by_cell(rows: Floats) -> Floats:
            return np.broadcast_to(rows, shape).transpose(0, 2, 1, 3)[real]

        for kind, weight in enumerate(self._mean.weights):
            y = Stepper(Forecaster(self._mean, weight), batch).play(state, self._params)[0]
            self.evidence[cells, :, kind, : shape[-1]] = by_cell(y - y.max(axis=-1, keepdims=True))
        if self._herd is not None:
            self._herd[cells, :, : shape[-1]] = by_cell(Herd().play(state, batch.game, self._params))

    def advance(self, time: int) -> None:
        """Fill the cells of one time, now that the one before it is known."""
        with np.errstate(all="ignore"):
            for stepper in self._steppers:
                period = time - self._streams.time[stepper.batch.cells[0, 0]]
                if 0 <= period < len(stepper.batch.cells):
                    self._states[stepper] = state = (
                        stepper.update(self._states[stepper], period - 1, self._params)
                        if period
                        else stepper.start(self._params)
                    )
                    self._put(stepper, state, slice(period, period + 1))
