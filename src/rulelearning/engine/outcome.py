"""One period's results, from the grid and the mixture together: p̂, the log-likelihood and its slopes."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine import grid, grid_logs, mixture
from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import GAIN, GRID_ROW, SAME_RUN, History, Plan, Results
from rulelearning.engine.memory import Beliefs, Grid, Mixture, Sizes
from rulelearning.engine.simd import table


@step
def set_regrets(g: Grid, u: Floats, size: int) -> float:
    best = u[0]
    for j in range(size):
        best = max(best, u[j])
    for j in range(size):
        g.regret[j] = 0.0 if math.isnan(u[0]) else u[j] - best
    return float(best)


@step
def mix_grid(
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
    g: Grid, b: Beliefs, m: Mixture, plan: Plan, n: Sizes, size: int, mass: float, expected: float, gain: float
) -> None:
    """Prepare `grid.add_scores`, from the products or, where they did not hold, from the logs."""
    if mass:
        for j in range(size):
            g.pull[j] = ((g.pull[j] / m.play[GRID_ROW, j] if g.pull[j] else 0.0) - expected) / mass
    else:
        grid_logs.slopes(g, b, plan, size, gain, m.log_play, g.state[grid.CEILING], expected)


@step
def score(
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
def predict(m: Mixture, n: Sizes, size: int, counts: Floats, predicted: Floats) -> float:
    """Put p̂ in `predicted`, and give Σ n ln p̂."""
    term = 0.0
    for j in range(n.actions):
        predicted[j] = mixture.predict(m, n, j) if j < size else 0.0
        if counts[j] > 0:
            term += counts[j] * mixture.log_predict(m, n, j, predicted[j])
    return term


@step
def report_shares(g: Grid, m: Mixture, plan: Plan, n: Sizes, cell: int, gain: float, out: Results) -> None:
    for row in range(out.row_shares.shape[1]):
        out.row_shares[cell, row] = m.phi[row]
    if out.grid_shares.size and mixture.in_play(m, GRID_ROW):
        shares = table(out.grid_shares.ctypes.data, n.blocks, (plan.nus, plan.thetas))
        for block in range(n.blocks):
            shares[cell, block] = grid_logs.exp(grid_logs.log_propensity(g, block, gain) - g.state[grid.CEILING])
