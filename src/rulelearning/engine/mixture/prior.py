"""The rows' first log-propensities: w¹ = ln(the family's mass) − gap² / 2σ² − ln(1 + Σ over the family's grid)."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.lanes import Slots
from rulelearning.engine.mixture.arrays import Plan, Propensities, Sizes, Workspace
from rulelearning.engine.simd import Table, floats

_LOG, _MEAN, _SQUARE = range(3)
"""In `Propensities.norm`: the logarithm, and the axis's mean z and z² under exp(w¹), where z = gap / σ."""


@step
def _distances(plan: Plan, slots: Slots, values: Table, row: int) -> tuple[float, float]:
    """A row's z on the θ axis and on the sliced one."""
    theta, point, sigma = plan.rows[row].theta, plan.rows[row].point, values[slots.sigma]
    return (
        (theta - values[slots.heights + len(plan.points) - 1]) / sigma if theta >= 0 else 0.0,
        (point - values[slots.heights + plan.sliced]) / sigma if point >= 0 else 0.0,
    )


@step
def set_priors(p: Propensities, plan: Plan, n: Sizes, slots: Slots, values: Table) -> None:
    mass, p.norm[len(plan.points), _LOG] = 1.0, 0.0
    for axis in range(len(plan.points) - 1, -1, -1):
        weight, mean, square = 0.0, 0.0, 0.0
        for point in range(plan.points[axis]):
            z = (point - values[slots.heights + axis]) / values[slots.sigma]
            density = math.exp(-0.5 * z * z)
            weight, mean, square = weight + density, mean + density * z, square + density * z * z
        mass *= weight
        p.norm[axis, _LOG] = math.log1p(mass)
        p.norm[axis, _MEAN], p.norm[axis, _SQUARE] = mean / weight, square / weight
    shared = 0.0
    for row in range(n.rows):
        family, (z_theta, z_point) = plan.rows[row], _distances(plan, slots, values, row)
        if row == 0 or family.mass != plan.rows[row - 1].mass:
            shared = math.log(values[family.mass]) - p.norm[family.spread, _LOG]
        p.prior[row] = shared - 0.5 * (z_theta * z_theta + z_point * z_point)


@step
def add_scores(
    p: Propensities, work: Workspace, plan: Plan, n: Sizes, slots: Slots, values: Table, scores: Floats
) -> None:
    """Add the derivatives through w¹."""
    axes, sigma, of_family = len(plan.points), values[slots.sigma], 0.0
    for row in range(n.rows):
        family, (z_theta, z_point) = plan.rows[row], _distances(plan, slots, values, row)
        pull = floats(work.prior_pull)[row]
        of_family += pull
        scores[slots.heights + axes - 1] += pull * z_theta / sigma
        scores[slots.heights + plan.sliced] += pull * z_point / sigma
        scores[slots.sigma] += pull * (z_theta * z_theta + z_point * z_point) / sigma
        if row + 1 < n.rows and family.mass == plan.rows[row + 1].mass:
            continue
        if values[family.mass] > 0:
            scores[family.mass] += of_family / values[family.mass]
        on_grid = of_family * math.expm1(-p.norm[family.spread, _LOG]) / sigma
        for axis in range(family.spread, axes):
            scores[slots.heights + axis] += on_grid * p.norm[axis, _MEAN]
            scores[slots.sigma] += on_grid * p.norm[axis, _SQUARE]
        of_family = 0.0
