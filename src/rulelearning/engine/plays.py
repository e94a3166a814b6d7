"""What each row of the mixture plays in a period, and the slopes of that play (its *tangents*)."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.beliefs import own_role
from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import AXES, HERD_ROWS, IN_LOGS, MEAN_ROW, THETA, Plan, Tables
from rulelearning.engine.memory import Beliefs, Mixture, Sizes
from rulelearning.engine.simd import last


@step
def index_tangents(m: Mixture, plan: Plan, n: Sizes) -> None:
    """The mean rule's in each ν̄ and in θ̄, then the last herd rule's in θ̄, then the tabled ones."""
    tabled = n.rows - len(plan.rules)
    for row in range(n.rows):
        in_logs = row == MEAN_ROW if row < tabled else plan.rules[row - tabled, IN_LOGS] == 1
        m.in_logs[row] = 1.0 if in_logs else 0.0
    for tangent in range(n.tangents):
        if tangent < n.axes:
            row, slot = MEAN_ROW, AXES + 2 * tangent
        elif tangent < n.axes + 2:
            row, slot = MEAN_ROW if tangent == n.axes else tabled - 1, THETA
        else:
            row, slot = (tabled + plan.tangents[tangent - n.axes - 2, 0], plan.tangents[tangent - n.axes - 2, 1])
        m.target[tangent, 0], m.target[tangent, 1] = float(row), float(slot)


@step
def play_mean_rule(m: Mixture, b: Beliefs, n: Sizes, size: int, values: Floats) -> None:
    """softmax(Σ ν̄ y) at θ̄."""
    top, denominator = -math.inf, 0.0
    for j in range(size):
        logit, by_theta = 0.0, 0.0
        for axis in range(n.axes):
            y = last(b.y[axis, j])
            logit += values[AXES + 2 * axis] * y
            by_theta += values[AXES + 2 * axis] * b.y_slope[axis, j]
            if n.slots:
                m.slope[axis, j] = y
        if n.slots:
            m.slope[n.axes, j] = by_theta
        m.log_play[MEAN_ROW, j] = logit
        top = max(top, logit)
    for j in range(size):
        m.play[MEAN_ROW, j] = math.exp(m.log_play[MEAN_ROW, j] - top)
        denominator += m.play[MEAN_ROW, j]
    shift = math.log(denominator)
    for j in range(size):
        m.play[MEAN_ROW, j] /= denominator
        m.log_play[MEAN_ROW, j] = m.log_play[MEAN_ROW, j] - top - shift
    for tangent in range(n.axes + 1 if n.slots else 0):
        average = 0.0
        for j in range(size):
            average += m.play[MEAN_ROW, j] * m.slope[tangent, j]
        for j in range(size):
            m.slope[tangent, j] -= average


@step
def play_herd_rules(m: Mixture, b: Beliefs, plan: Plan, n: Sizes, size: int) -> None:
    """q(θ)."""
    for j in range(size):
        for lane in range(len(plan.thetas)):
            m.play[HERD_ROWS + lane, j] = b.q_floats[own_role(plan) * n.actions + j, lane]
        if n.slots:
            m.slope[n.axes + 1, j] = b.q_slope[own_role(plan), j]


@step
def play_tabled_rules(m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, size: int) -> None:
    column = tables.column[cell]
    for rule in range(len(plan.rules)):
        row = n.rows - len(plan.rules) + rule
        for j in range(size):
            m.log_play[row, j] = tables.play[rule, j, column]
            m.play[row, j] = math.exp(m.log_play[row, j]) if m.in_logs[row] else m.log_play[row, j]
    for tangent in range(n.axes + 2, n.tangents):
        for j in range(size):
            m.slope[tangent, j] = tables.slopes[tangent - n.axes - 2, j, column]
