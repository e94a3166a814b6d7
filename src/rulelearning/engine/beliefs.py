"""Forecasts and evidence, for every θ at once."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import GIVEN, HERD, LEVEL1, LEVEL2, NASH, History, Plan, Tables
from rulelearning.engine.memory import Beliefs
from rulelearning.engine.simd import Table, Vector, filled, last, log, table

LOG_ZERO = -1e30
"""ln 0, finite so that 0 · ln 0 = 0 and hence 0⁰ = 1."""


@step
def own_role(plan: Plan) -> int:
    return 1 if plan.two_roles else 0


@step
def open_forecasts(b: Beliefs, h: History, side: int) -> None:
    """q¹ is uniform."""
    for role in range(2):
        size = h.sizes[side, 1 - role]
        b.seen[role] = 0.0
        for j in range(size):
            b.q[role, j], b.q_slope[role, j] = 1 / size, 0.0
    log_uniform = -math.log(h.sizes[side, 0])
    for j in range(h.sizes[side, 0]):
        b.log_q[j], b.log_q_slope[j] = log_uniform, 0.0


@step
def revise_forecast(b: Beliefs, plan: Plan, role: int, p: Floats, size: int) -> None:
    """q ← (1 − θ) q + θ p."""
    if math.isnan(p[0]):
        return
    b.seen[role] += 1.0
    theta = filled(b.theta, 1 / (b.seen[role] + 1)) if plan.fictitious else b.theta[0]
    mean = last(theta)
    for j in range(size):
        b.q_slope[role, j] = (1 - mean) * b.q_slope[role, j] + p[j] - last(b.q[role, j])
        b.q[role, j] = (1.0 - theta) * b.q[role, j] + theta * p[j]
    if role == own_role(plan) and plan.kinds[0] == HERD:
        # q underflows for an action that nobody chooses, long before q^ν0 does, so ln q is kept as well.
        fade = max(log(1.0 - theta), LOG_ZERO)
        for j in range(size):
            if p[j] > 0:
                b.log_q[j] = log(b.q[role, j])
                b.log_q_slope[j] = b.q_slope[role, j] / last(b.q[role, j])
            else:
                b.log_q[j] += fade
                b.log_q_slope[j] -= 1 / (1 - mean) if mean < 1 else 0.0


@step
def _payoff(row: Floats, belief: Table, start: int, size: int) -> Vector:
    payoff = row[0] * belief[start]
    for k in range(1, size):
        payoff += row[k] * belief[start + k]
    return payoff


@step
def _best_reply(b: Beliefs, h: History, plan: Plan, side: int) -> None:
    """The other role's b(q), against the forecast of the learner's own."""
    size, others = h.sizes[side, 0], h.sizes[side, 1]
    best = filled(b.reply, -math.inf)
    for k in range(others):
        b.reply[k] = _payoff(h.matrices[side, 1, k], b.q, own_role(plan) * h.counts.shape[1], size)
        best = max(best, b.reply[k])
    tied = filled(b.reply, 0.0)
    for k in range(others):
        b.reply[k] = b.reply[k] >= best - h.ties[side]
        tied += b.reply[k]
    for k in range(others):
        b.reply[k] = b.reply[k] / tied


@step
def gather_evidence(b: Beliefs, h: History, plan: Plan, tables: Tables, cell: int) -> None:
    """y0 = ln q, y1 = U q, y2 = U b(q), y3 = U · Nash prior, and any that is given; each less its largest."""
    side, actions = h.side[cell], h.counts.shape[1]
    size, others = h.sizes[side, 0], h.sizes[side, 1]
    for axis in range(len(plan.kinds)):
        kind = plan.kinds[axis]
        if kind == LEVEL2:
            _best_reply(b, h, plan, side)
        top = filled(b.y, -math.inf)
        for j in range(size):
            row, slope = h.matrices[side, 0, j], 0.0
            if kind == HERD:
                y, slope = b.log_q[j], b.log_q_slope[j]
            elif kind == LEVEL1:
                y, slope = _payoff(row, b.q, 0, others), _payoff(row, b.q_slope, 0, others)
            elif kind == LEVEL2:
                y = _payoff(row, b.reply, 0, others)
            elif kind == NASH:
                y = filled(b.y, h.nash[side, j])
            else:
                given, column = kind - GIVEN, tables.column[cell]
                on_grid = table(tables.evidence.ctypes.data, actions, (plan.thetas,))
                y = (
                    on_grid[given * tables.evidence.shape[1] + column, j]
                    + b.theta[1] * tables.mean_evidence[given, 0, j, column]
                )
                slope = tables.mean_evidence[given, 1, j, column]
            b.y[axis, j], b.y_slope[axis, j] = y, slope
            top = max(top, y)
        for j in range(size):
            b.y[axis, j] = b.y[axis, j] - top
