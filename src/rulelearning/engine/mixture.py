"""The mixture over rules: p̂, the log-likelihood of a period, and its slopes."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.grid import TRUSTED
from rulelearning.engine.inputs import GRID_ROW, Plan, Tables
from rulelearning.engine.memory import Grid, Mixture, Sizes
from rulelearning.engine.simd import filled

# The columns of `Mixture.credit`: φ · rule / p̂, and φ / p̂, for the action at hand.
_SHARE, _LEVER = range(2)


@step
def in_play(m: Mixture, row: int) -> bool:
    return bool(m.log_phi[row] > -math.inf)


@step
def weigh(m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, grid_log_mass: float) -> None:
    """φ = softmax(w)."""
    for row in range(n.rows):
        m.log_phi[row] = m.w[row, 0]
    m.log_phi[GRID_ROW] += grid_log_mass
    for rule in range(len(plan.rules)):
        if tables.absent[rule, tables.column[cell]]:
            m.log_phi[n.rows - len(plan.rules) + rule] = -math.inf
    top, mass = -1e300, 0.0
    for row in range(n.rows):
        top = max(top, m.log_phi[row])
    for row in range(n.rows):
        m.phi[row] = math.exp(m.log_phi[row] - top) if in_play(m, row) else 0.0
        mass += m.phi[row]
    if mass > 0:
        shift = top + math.log(mass)
        for row in range(n.rows):
            m.phi[row] /= mass
            m.log_phi[row] -= shift


@step
def predict(m: Mixture, n: Sizes, j: int) -> float:
    """p̂ = Σ φ · rule."""
    p = 0.0
    for row in range(n.rows):
        if in_play(m, row):
            p += m.phi[row] * m.play[row, j]
    return p


@step
def _log_term(m: Mixture, row: int, j: int) -> float:
    if not in_play(m, row):
        return -math.inf
    return float(m.log_phi[row] + (m.log_play[row, j] if m.in_logs[row] else math.log(m.play[row, j])))


@step
def log_predict(m: Mixture, n: Sizes, j: int, p: float) -> float:
    """ln p̂, exact however small p̂ is."""
    if p >= TRUSTED:
        return math.log(p)
    top, mass = -1e300, 0.0
    for row in range(n.rows):
        top = max(top, _log_term(m, row, j))
    for row in range(n.rows):
        mass += math.exp(_log_term(m, row, j) - top)
    return top + math.log(mass)


@step
def _share_credit(m: Mixture, n: Sizes, j: int, p: float) -> None:
    log_p = 0.0 if p >= TRUSTED else log_predict(m, n, j, p)
    for row in range(n.rows):
        if not in_play(m, row) or log_p == -math.inf:
            share, lever = 0.0, 0.0
        elif p >= TRUSTED:
            lever = m.phi[row] / p
            share = lever * m.play[row, j]
        else:
            share = math.exp(_log_term(m, row, j) - log_p)
            lever = math.exp(min(m.log_phi[row] - log_p, 500.0))
        m.credit[row, _SHARE], m.credit[row, _LEVER] = share, lever


@step
def add_scores(m: Mixture, g: Grid, n: Sizes, size: int, predictions: Floats, scores: Floats) -> float:
    """Add the slopes of Σ `choices` · ln p̂, but for those inside the grid.

    For these it leaves in the grid's `pull` the choices that are put down to the grid, and gives the number
    that were expected of it.
    """
    chosen = 0.0
    for row in range(n.rows):
        m.pull[row] = 0.0
    for j in range(size):
        choices, g.pull[j] = m.choices[j], 0.0
        if choices == 0:
            continue
        chosen += choices
        _share_credit(m, n, j, predictions[j])
        g.pull[j] = choices * m.credit[GRID_ROW, _SHARE]
        for row in range(n.rows):
            m.pull[row] += choices * m.credit[row, _SHARE]
        for tangent in range(n.tangents):
            row, slot = int(m.target[tangent, 0]), int(m.target[tangent, 1])
            if in_play(m, row):
                credit = m.credit[row, _SHARE if m.in_logs[row] else _LEVER]
                scores[slot] += choices * credit * m.slope[tangent, j]
    for piece in range(n.pieces):
        through_w = filled(m.w_pieces, 0.0)
        for row in range(n.rows):
            if in_play(m, row):
                through_w += (m.pull[row] - chosen * m.phi[row]) * m.w_pieces[row, piece]
        m.sums_pieces[piece] = through_w
    for slot in range(n.slots):
        scores[slot] += m.sums[1 + slot]
    return float(chosen * m.phi[GRID_ROW])
