"""The first log-propensities, w¹."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import (
    AXES,
    EVIDENCE_FAMILY,
    FAMILY,
    GRID_ROW,
    HERD_FAMILY,
    HERD_ROWS,
    MEAN_ROW,
    SIGMA,
    THETA,
    Plan,
    Tables,
)
from rulelearning.engine.memory import Beliefs, Grid, Mixture, Sizes

_NO_RULE = -1e300


@step
def _measure_gaps(b: Beliefs, g: Grid, plan: Plan, n: Sizes, values: Floats) -> None:
    """w¹ = −‖grid numbers − the mean's‖² / 2σ², kept as a part per block and a part per place in a tile."""
    points, lanes = len(plan.nus), len(plan.thetas)
    curve = -0.5 / (values[SIGMA] * values[SIGMA])
    for axis in range(n.axes):
        for point in range(points):
            g.gap[axis, point] = point - values[AXES + 2 * axis + 1]
    for lane in range(lanes):
        is_mean = lane == lanes - 1
        theta = values[THETA] if is_mean else plan.thetas[lane]
        b.theta_floats[0, lane], b.theta_floats[1, lane] = theta, 1.0 if is_mean else 0.0
        gap = (theta - values[THETA]) * plan.theta_steps
        g.gap[n.axes, lane] = gap
        for point in range(points):
            place, last = point * lanes + lane, g.gap[n.axes - 1, point]
            g.nu_floats[place] = plan.nus[point]
            g.start_floats[0, place] = curve * (gap * gap + last * last)
            g.start_floats[1, place] = 0.0 if lane <= plan.theta_steps else _NO_RULE
    for block in range(n.blocks):
        g.block_start[block] = 0.0
        for axis in range(n.axes - 1):
            gap = g.gap[axis, plan.digits[block, axis]]
            g.block_start[block] += curve * gap * gap


@step
def _normalise(m: Mixture, g: Grid, plan: Plan, n: Sizes, row: int, first_axis: int, sigma: float) -> None:
    """Take ln(1 + Σ exp w¹) from a row: the sum is over the grid from `first_axis` on, and 1 is the mean."""
    mass = 1.0
    for slot in range(n.slots):
        m.sums[1 + slot] = 0.0
    for axis in range(first_axis, n.axes + 1):
        is_theta = axis == n.axes
        weight, first, second = 0.0, 0.0, 0.0
        for point in range(plan.theta_steps + 1 if is_theta else len(plan.nus)):
            z = g.gap[axis, point] / sigma
            density = math.exp(-0.5 * z * z)
            weight, first, second = weight + density, first + density * z, second + density * z * z
        mass *= weight
        if n.slots:
            slot, stretch = (THETA, plan.theta_steps) if is_theta else (AXES + 2 * axis + 1, 1)
            m.sums[1 + slot] = stretch * first / weight / sigma
            m.sums[1 + SIGMA] += second / weight / sigma
    m.first[row, 0] -= math.log1p(mass)
    for slot in range(n.slots):
        m.first[row, 1 + slot] -= mass / (1 + mass) * m.sums[1 + slot]


@step
def _give_mass(m: Mixture, n: Sizes, row: int, family: int, values: Floats) -> None:
    mass_slot = AXES + 2 * n.axes + family
    m.first[row, 0] = values[mass_slot]
    for slot in range(n.slots):
        m.first[row, 1 + slot] = 1.0 if slot == mass_slot else 0.0


@step
def set_evidence_priors(b: Beliefs, g: Grid, m: Mixture, plan: Plan, n: Sizes, values: Floats) -> None:
    """w¹ of the grid, the mean rule and the herd rules."""
    sigma, lanes = values[SIGMA], len(plan.thetas)
    _give_mass(m, n, MEAN_ROW, EVIDENCE_FAMILY, values)
    _give_mass(m, n, HERD_ROWS, HERD_FAMILY, values)
    if n.axes:
        _measure_gaps(b, g, plan, n, values)
    if n.blocks:
        for row, first_axis in (MEAN_ROW, 0), (HERD_ROWS, n.axes):
            _normalise(m, g, plan, n, row, first_axis, sigma)
    for column in range(1 + n.slots):
        m.first[GRID_ROW, column] = m.first[MEAN_ROW, column]
        for lane in range(1, lanes):
            m.first[HERD_ROWS + lane, column] = m.first[HERD_ROWS, column]
    if not n.blocks:
        m.first[GRID_ROW, 0] = -math.inf
        return
    for lane in range(lanes):
        z = g.gap[n.axes, lane] / sigma
        m.first[HERD_ROWS + lane, 0] -= math.inf if plan.theta_steps < lane < lanes - 1 else 0.5 * z * z
        if n.slots:
            m.first[HERD_ROWS + lane, 1 + THETA] += plan.theta_steps * z / sigma
            m.first[HERD_ROWS + lane, 1 + SIGMA] += z * z / sigma


@step
def set_tabled_priors(m: Mixture, plan: Plan, n: Sizes, tables: Tables, cell: int, values: Floats) -> None:
    """w¹ of the tabled rules in the run that opens at `cell`."""
    for rule in range(len(plan.rules)):
        row = n.rows - len(plan.rules) + rule
        _give_mass(m, n, row, plan.rules[rule, FAMILY], values)
        m.first[row, 0] += tables.share[rule, tables.column[cell]]
