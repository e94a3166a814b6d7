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
        if carries and _exists(m, row):
            for column in range(1 + n.slots):
                m.w[row, column] -= m.first[row, column]
        else:
            for piece in range(n.pieces):
                m.w_pieces[row, piece] = 0.0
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
def _own_reward(plan: Plan, n: Sizes, tables: Tables, cell: int, row: int) -> float:
    """NaN for a rule that is reinforced by its payoff."""
    if _field(plan, n, row, OWN_REWARD) != 1:
        return math.nan
    return float(tables.play[row - n.rows + len(plan.rules), n.actions, tables.column[cell]])


@step
def _set_rewards(m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, u: Floats, size: int) -> None:
    """g = rule′ u, or the rule's own reward."""
    for row in range(n.rows):
        for piece in range(n.pieces):
            m.reward_pieces[row, piece] = 0.0
        payoff, own = 0.0, _own_reward(plan, n, tables, cell, row)
        for j in range(size if _exists(m, row) else 0):
            payoff += m.play[row, j] * u[j]
        m.reward[row, 0] = payoff if math.isnan(own) else own
    for tangent in range(n.tangents):
        row, slope = int(m.target[tangent, 0]), 0.0
        if not math.isnan(_own_reward(plan, n, tables, cell, row)):
            slope = tables.slopes[tangent - n.axes - 2, n.actions, tables.column[cell]]
        elif _exists(m, row):
            for j in range(size):
                slope += m.slope[tangent, j] * (m.play[row, j] if m.in_logs[row] else 1.0) * u[j]
        m.reward[row, 1 + int(m.target[tangent, 1])] += slope


@step
def _adapt_level(m: Mixture, n: Sizes, row: int, slot: int, theta2: float) -> None:
    """a ← θ2 a + (1 − θ2) g, and then g = a."""
    excess = m.level[row, 0] - m.reward[row, 0]
    for column in range(1 + n.slots):
        by_theta2 = excess if column == 1 + slot else 0.0
        m.level[row, column] = theta2 * m.level[row, column] + (1 - theta2) * m.reward[row, column] + by_theta2
        m.reward[row, column] = m.level[row, column]


@step
def reinforce(
    m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, values: Floats, u: Floats, size: int, best: float
) -> None:
    """w ← β0 w + gain · g."""
    beta0, gain = values[BETA0], values[GAIN]
    _set_rewards(m, plan, n, tables, cell, u, size)
    m.reward[GRID_ROW, 0] = best
    for row in range(n.rows):
        if not _exists(m, row):
            continue
        slot = _field(plan, n, row, LEVEL_THETA)
        if slot >= 0:
            _adapt_level(m, n, row, slot, values[slot])
        before = m.w[row, 0]
        for piece in range(n.pieces):
            m.w_pieces[row, piece] = beta0 * m.w_pieces[row, piece] + gain * m.reward_pieces[row, piece]
        if n.slots:
            m.w[row, 1 + BETA0] += before
            m.w[row, 1 + GAIN] += m.reward[row, 0]
