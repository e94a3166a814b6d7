"""The one kernel: it walks streams period by period, for the likelihood, its slopes and simulation."""

import math

from rulelearning.core.arrays import Floats, Ints
from rulelearning.engine import beliefs, grid, grid_logs, learning, mixture, plays
from rulelearning.engine.compiling import kernel, step
from rulelearning.engine.inputs import (
    BETA0,
    GAIN,
    GRID_ROW,
    HERD_ROWS,
    NEW_GAME,
    SAME_RUN,
    TAU,
    History,
    Plan,
    Results,
    Tables,
)
from rulelearning.engine.memory import Beliefs, Grid, Mixture, Sizes, carve, sizes_of
from rulelearning.engine.prior import set_evidence_priors
from rulelearning.engine.simd import count, table

WHOLE = -1
"""The `period` that asks for whole streams."""
_TAKEN, _DONE = range(2)


@step
def _set_regrets(g: Grid, u: Floats, size: int) -> float:
    best = u[0]
    for j in range(size):
        best = max(best, u[j])
    for j in range(size):
        g.regret[j] = 0.0 if math.isnan(u[0]) else u[j] - best
    return float(best)


@step
def _mix_grid(
    g: Grid, b: Beliefs, m: Mixture, h: History, plan: Plan, n: Sizes, cell: int, size: int, values: Floats
) -> tuple[float, float]:
    """Set the grid's row. Give ln Σ exp(w), and the sum of the weights that `grid.mix` left, if it held."""
    mass = grid.mix(g, b, plan, n, size, h.opens[cell] != SAME_RUN, values, m.play)
    for j in range(size):
        if h.counts[cell, j] > 0 and m.play[GRID_ROW, j] < grid.TRUSTED:
            mass = 0.0
    m.in_logs[GRID_ROW] = 0.0 if mass else 1.0
    if mass:
        g.state[grid.CEILING] += math.log(mass)
    else:
        g.state[grid.CEILING] = grid_logs.mix(g, b, plan, n, size, values, m.log_play)
        for j in range(size):
            m.play[GRID_ROW, j] = math.exp(m.log_play[GRID_ROW, j])
    return g.state[grid.CEILING], mass


@step
def _score_grid(
    g: Grid,
    b: Beliefs,
    m: Mixture,
    plan: Plan,
    n: Sizes,
    size: int,
    mass: float,
    expected: float,
    gain: float,
) -> None:
    """Prepare `grid.add_scores`, from the products or, where they did not hold, from the logs."""
    if mass:
        for j in range(size):
            g.pull[j] = ((g.pull[j] / m.play[GRID_ROW, j] if g.pull[j] else 0.0) - expected) / mass
    else:
        grid_logs.slopes(g, b, plan, size, gain, m.log_play, g.state[grid.CEILING], expected)


@step
def _score(
    g: Grid, b: Beliefs, m: Mixture, plan: Plan, n: Sizes, size: int, mass: float,
    counts: Floats, predicted: Floats, values: Floats, scores: Floats,
) -> None:  # fmt: skip
    """The slopes of the period's log-likelihood, or, if `scores` has a row for each action, of each ln p̂."""
    by_action, likeliest = len(scores) > 1, 0
    for j in range(size):
        likeliest = j if predicted[j] > predicted[likeliest] else likeliest
    for row in range(len(scores)):
        for slot in range(n.slots):
            scores[row, slot] = 0.0
        if by_action and (row == likeliest or (predicted[row] < 1e-12 and counts[row] == 0)):
            continue
        for j in range(size):
            m.choices[j] = (1.0 if j == row else 0.0) if by_action else counts[j]
        expected = mixture.add_scores(m, g, n, size, predicted, scores[row])
        if mixture.in_play(m, GRID_ROW):
            _score_grid(g, b, m, plan, n, size, mass, expected, values[GAIN])
            grid.add_scores(g, plan, n, size if mass else 0, 0.0 if mass else 1.0, values, scores[row])
    # Σ p̂ is 1, which gives one action's slopes for free.
    for row in range(size if by_action else 0):
        if row != likeliest:
            odds = predicted[row] / predicted[likeliest]
            for slot in range(n.slots):
                scores[likeliest, slot] -= odds * scores[row, slot]


@step
def _predict(m: Mixture, n: Sizes, size: int, counts: Floats, predicted: Floats) -> float:
    """Put p̂ in `predicted`, and give Σ n ln p̂."""
    term = 0.0
    for j in range(n.actions):
        predicted[j] = mixture.predict(m, n, j) if j < size else 0.0
        if counts[j] > 0:
            term += counts[j] * mixture.log_predict(m, n, j, predicted[j])
    return term


@step
def _report_shares(g: Grid, m: Mixture, plan: Plan, n: Sizes, cell: int, gain: float, out: Results) -> None:
    for row in range(out.row_shares.shape[1]):
        out.row_shares[cell, row] = m.phi[row]
    if out.grid_shares.size and mixture.in_play(m, GRID_ROW):
        shares = table(out.grid_shares.ctypes.data, n.blocks, (plan.nus, plan.thetas))
        for block in range(n.blocks):
            shares[cell, block] = grid_logs.exp(grid_logs.log_propensity(g, block, gain) - g.state[grid.CEILING])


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
                    grid.transfer(g, n, values[TAU])

            best, log_mass, mass = _set_regrets(g, u, size), 0.0, 0.0
            if n.axes:
                beliefs.gather_evidence(b, h, plan, tables, cell)
                plays.play_mean_rule(m, b, n, size, values)
            if has_grid:
                log_mass, mass = _mix_grid(g, b, m, h, plan, n, cell, size, values)
            if m.first[HERD_ROWS, 0] > -math.inf:
                plays.play_herd_rules(m, b, plan, n, size)
            plays.play_tabled_rules(m, plan, n, tables, cell, size)
            mixture.weigh(m, plan, n, tables, cell, log_mass)

            counts, predicted = h.counts[cell], out.predictions[cell]
            out.terms[cell] = _predict(m, n, size, counts, predicted)
            if n.slots:
                _score(g, b, m, plan, n, size, mass, counts, predicted, values, out.scores[cell])
            _report_shares(g, m, plan, n, cell, values[GAIN], out)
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
