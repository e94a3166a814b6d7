"""The law of motion of the mixture's rows. Each equation moves a value and its slopes together."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import (
    BETA0,
    GAIN,
    GRID_ROW,
    LEVEL_TAU,
    LEVEL_THETA,
    MEMBER,
    OWN_REWARD,
    TAU,
    Plan,
    Tables,
)
from rulelearning.engine.memory import Mixture, Sizes
from rulelearning.engine.prior import set_tabled_priors


@step
def _exists(m: Mixture, row: int) -> bool:
    return bool(m.first[row, 0] > -math.inf)


@step
def _field(plan: Plan, n: Sizes, row: int, column: int) -> int:
    """An entry of `plan.rules`, or −1 for a row that is not tabled."""
    rule = row - n.rows + len(plan.rules)
    return int(plan.rules[rule, column]) if rule >= 0 else -1


@step
def _average_gains(m: Mixture, plan: Plan, n: Sizes) -> None:
    """Give every rule that is tied to an action the mean of what its family has gained."""
    for head in range(n.rows):
        if _field(plan, n, head, MEMBER) == 0 and _exists(m, head):
            for column in range(1 + n.slots):
                gained, members = 0.0, 0
                for row in range(head, head + n.actions):
                    if _exists(m, row):
                        gained, members = gained + m.w[row, column], members + 1
                for row in range(head, head + n.actions):
                    m.w[row, column] = gained / members


@step
def transfer(
    m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, values: Floats, carries: bool, new_game: bool
) -> None:
    """w ← w¹ + τ (w − w¹) and a ← a¹ + τ (a − a¹), with nothing carried into a stream's first run."""
    for row in range(n.rows):
        for column in range(1 + n.slots):
            m.w[row, column] = m.w[row, column] - m.first[row, column] if carries and _exists(m, row) else 0.0
    if carries and new_game:
        _average_gains(m, plan, n)
    set_tabled_priors(m, plan, n, tables, cell, values)
    for row in range(n.rows):
        gained = m.w[row, 0]
        for column in range(1 + n.slots):
            m.w[row, column] = m.first[row, column] + values[TAU] * m.w[row, column]
        if n.slots:
            m.w[row, 1 + TAU] += gained
        slot = _field(plan, n, row, LEVEL_TAU)
        if slot >= 0:
            first = tables.level[row - n.rows + len(plan.rules), tables.column[cell]]
            excess = m.level[row, 0] - first if carries else 0.0
            for column in range(1, 1 + n.slots):
                m.level[row, column] = values[slot] * m.level[row, column] if carries else 0.0
            m.level[row, 0] = first + values[slot] * excess
            if n.slots:
                m.level[row, 1 + slot] += excess


@step
def _reward(m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, row: int, u: Floats, size: int) -> None:
    """Put g = rule′ u, or the rule's own reward, in `carried`."""
    own = _field(plan, n, row, OWN_REWARD) == 1
    for column in range(1 + n.slots):
        m.carried[column] = 0.0
    if own:
        m.carried[0] = tables.play[row - n.rows + len(plan.rules), n.actions, tables.column[cell]]
        own = not math.isnan(m.carried[0])
    if not own:
        m.carried[0] = 0.0
        for j in range(size):
            m.carried[0] += m.play[row, j] * u[j]
    for tangent in range(n.tangents):
        if m.target[tangent, 0] == row:
            column = 1 + int(m.target[tangent, 1])
            if own:
                m.carried[column] += tables.slopes[tangent - n.axes - 2, n.actions, tables.column[cell]]
            else:
                for j in range(size):
                    m.carried[column] += m.slope[tangent, j] * (m.play[row, j] if m.in_logs[row] else 1.0) * u[j]


@step
def _adapt_level(m: Mixture, n: Sizes, row: int, slot: int, theta2: float) -> None:
    """a ← θ2 a + (1 − θ2) g, and then g = a."""
    excess = m.level[row, 0] - m.carried[0]
    for column in range(1 + n.slots):
        by_theta2 = excess if column == 1 + slot else 0.0
        m.level[row, column] = theta2 * m.level[row, column] + (1 - theta2) * m.carried[column] + by_theta2
        m.carried[column] = m.level[row, column]


@step
def reinforce(
    m: Mixture,
    plan: Plan,
    n: Sizes,
    tables: Tables,
    cell: int,
    values: Floats,
    u: Floats,
    size: int,
    best: float,
) -> None:
    """w ← β0 w + gain · g."""
    beta0, gain = values[BETA0], values[GAIN]
    for row in range(n.rows):
        if not _exists(m, row):
            continue
        _reward(m, plan, n, tables, cell, row, u, size)
        if row == GRID_ROW:
            m.carried[0] = best
        slot = _field(plan, n, row, LEVEL_THETA)
        if slot >= 0:
            _adapt_level(m, n, row, slot, values[slot])
        before = m.w[row, 0]
        for column in range(1 + n.slots):
            m.w[row, column] = beta0 * m.w[row, column] + gain * m.carried[column]
        if n.slots:
            m.w[row, 1 + BETA0] += before
            m.w[row, 1 + GAIN] += m.carried[0]
