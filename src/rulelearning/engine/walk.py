"""The one kernel: it walks streams period by period, for the likelihood, its slopes and simulation."""

import math

from rulelearning.core.arrays import Floats, Ints
from rulelearning.engine import beliefs, grid, learning, mixture, outcome, plays
from rulelearning.engine.compiling import kernel
from rulelearning.engine.inputs import (
    BETA0,
    GAIN,
    GRID_ROW,
    HERD_ROWS,
    NEW_GAME,
    SAME_RUN,
    History,
    Plan,
    Results,
    Tables,
)
from rulelearning.engine.memory import carve, sizes_of
from rulelearning.engine.prior import set_evidence_priors
from rulelearning.engine.simd import count

WHOLE = -1
"""The `period` that asks for whole streams."""
_TAKEN, _DONE = range(2)


@kernel
def walk(
    h: History,
    plan: Plan,
    tables: Tables,
    values: Floats,
    out: Results,
    memory: Floats,
    queue: Ints,
    period: int,
    waits: bool,
) -> int:
    """Take streams from `queue` until none is left, and, if it `waits`, until other threads are done too.

    Given a `period`, each stream has its own row of `memory`, and goes on from the period before, which is
    now known, to predict this one. If `memory` is empty, this gives only the length that a row needs.
    """
    n = sizes_of(plan, h.counts.shape[1], out.scores.shape[2])
    streams = len(h.starts) - 1
    while True:
        stream = count(queue, _TAKEN, 1)
        if stream >= streams:
            break
        address = memory.ctypes.data + (0 if period == WHOLE else stream * memory.strides[0])
        b, g, m, end = carve(address, plan, n)
        if not memory.size:
            return int(end - address) // 8 + 8
        start, stop = h.starts[stream], h.starts[stream + 1]
        now = stop if period == WHOLE else start + period
        if period <= 0:
            set_evidence_priors(b, g, m, plan, n, values)
            plays.index_tangents(m, plan, n)
            grid.open_stream(g, n)
        has_grid = m.first[GRID_ROW, 0] > -math.inf
        for cell in range(now - 1 if period > 0 else start, min(now + 1, stop)):
            side = h.side[cell]
            size, u = h.sizes[side, 0], h.earned[cell]
            if h.opens[cell] != SAME_RUN and (period == WHOLE or cell == now):
                beliefs.open_forecasts(b, h, side)
                learning.transfer(m, plan, n, tables, cell, values, cell > start, h.opens[cell] == NEW_GAME)
                if has_grid and cell > start:
                    grid.transfer(g, n, values)

            best, log_mass, mass = outcome.set_regrets(g, u, size), 0.0, 0.0
            if n.axes:
                beliefs.gather_evidence(b, h, plan, tables, cell)
                plays.play_mean_rule(m, b, n, size, values)
            if has_grid:
                log_mass, mass = outcome.mix_grid(g, b, m, h, plan, n, cell, size, values)
            if m.first[HERD_ROWS, 0] > -math.inf:
                plays.play_herd_rules(m, b, plan, n, size)
            plays.play_tabled_rules(m, plan, n, tables, cell, size)
            mixture.weigh(m, plan, n, tables, cell, log_mass)

            counts, predicted = h.counts[cell], out.predictions[cell]
            out.terms[cell] = outcome.predict(m, n, size, counts, predicted)
            if n.slots:
                outcome.score(g, b, m, plan, n, size, mass, counts, predicted, values, out.scores[cell])
            outcome.report_shares(g, m, plan, n, cell, values[GAIN], out)
            if cell == now:
                break

            if n.axes:
                for role in range(beliefs.own_role(plan) + 1):
                    p_seen = h.own[cell] if role else h.shown[cell]
                    beliefs.revise_forecast(b, plan, role, p_seen, h.sizes[side, 1 - role])
            if plan.learns and not math.isnan(u[0]):
                learning.reinforce(m, plan, n, tables, cell, values, u, size, best)
                grid.reinforce(g, values[BETA0])
        count(queue, _DONE, 1)
    while waits and count(queue, _DONE, 0) < streams:
        pass
    return 0
