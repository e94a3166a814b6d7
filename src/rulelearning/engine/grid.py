"""The grid of evidence rules: its mixed play, its learning, and the slopes of both.

A rule's log-propensity is w = a w¹ + gain S, where the number a is the same for all rules and S sums the
rule's discounted rewards. Its play is a product of one factor per axis, so nothing is tabled per rule.
Rewards are counted from the period's best payoff; the grid's row in the mixture earns that payoff.
"""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import AXES, BETA0, GAIN, NASH, SIGMA, TAU, THETA, Plan
from rulelearning.engine.memory import Beliefs, Grid, Sizes
from rulelearning.engine.simd import LOG2_E, Table, Vector, exp2, filled, fold, fold_smallest, smallest, total

# The entries of `Grid.state`. NOW is the row of `Grid.gained` that holds S; the other has the S before it, until
# a pass over the rules puts the next one there. BEHIND is 1 while dS/dβ0 awaits an update, which the same pass makes.
# CEILING is at least the largest w, and TAU_FADE is what has become of dS/dτ since the run began.
A, A_BY_BETA0, A_BY_TAU, TAU_FADE, NOW, BEHIND, CEILING = range(7)

TRUSTED = 1e-25
"""A probability under this may have lost terms to underflow, and is computed again in logs."""
_FAINT = 1e-50


@step
def open_stream(g: Grid, n: Sizes) -> None:
    for entry in range(CEILING + 1):
        g.state[entry] = 0.0
    g.state[A] = 1.0
    for block in range(n.blocks):
        g.gained[0, block], g.gained[1, block] = 0.0, 0.0
        if n.slots:
            g.by_beta0[block], g.by_tau[block] = 0.0, 0.0


@step
def reinforce(g: Grid, beta0: float) -> None:
    """w ← β0 w + gain · g."""
    s = g.state
    s[A_BY_BETA0] = beta0 * s[A_BY_BETA0] + s[A]
    for entry in (A, A_BY_TAU, TAU_FADE, CEILING):
        s[entry] *= beta0
    s[NOW], s[BEHIND] = 1 - s[NOW], 1.0


@step
def _catch_up(g: Grid, block: int, before: int, beta0: float) -> None:
    """The update of dS/dβ0 that `reinforce` left for when the block is at hand."""
    g.by_beta0[block] = beta0 * g.by_beta0[block] + g.gained[before, block]


@step
def transfer(g: Grid, n: Sizes, values: Floats) -> None:
    """w ← (1 − τ) w¹ + τ w."""
    s, now, tau = g.state, int(g.state[NOW]), values[TAU]
    for block in range(n.blocks):
        gained = g.gained[now, block]
        g.gained[now, block] = tau * gained
        if n.slots:
            if s[BEHIND]:
                _catch_up(g, block, 1 - now, values[BETA0])
            g.by_beta0[block] *= tau
            g.by_tau[block] = gained + tau * s[TAU_FADE] * g.by_tau[block]
    s[A_BY_TAU] = s[A] - 1 + tau * s[A_BY_TAU]
    s[A_BY_BETA0] *= tau
    s[A] = 1 - tau + tau * s[A]
    s[CEILING] *= tau
    s[BEHIND], s[TAU_FADE] = 0.0, 1.0


@step
def outer_logit(b: Beliefs, plan: Plan, nus: Table, block: int, j: int) -> Vector:
    """Σ ν y over the outer axes."""
    logit = filled(b.y, 0.0)
    for axis in range(len(plan.kinds) - 1):
        logit += nus[plan.digits[block, axis] * len(plan.thetas)] * b.y[axis, j]
    return logit


@step
def _likeliest(g: Grid, block: int, size: int) -> Vector:
    top = g.outer[block, 0]
    for j in range(1, size):
        top = max(top, g.outer[block, j])
    return top


@step
def _multiply_outer(g: Grid, b: Beliefs, plan: Plan, n: Sizes, size: int) -> None:
    """Each block's product of the outer axes' factors, built up one axis at a time."""
    points = len(plan.nus)
    for j in range(size):
        g.outer[0, j], count = 1.0, 1
        for axis in range(n.axes - 1):
            for block in range(count - 1, -1, -1):
                product = g.outer[block, j]
                for point in range(points):
                    g.outer[block * points + point, j] = product * g.factor_lanes[axis * n.actions + j, point]
            count *= points
    least = filled(g.outer, 1.0)
    for block in range(n.blocks):
        least = min(least, _likeliest(g, block, size))
    for block in range(n.blocks if smallest(least) < _FAINT else 0):
        if smallest(_likeliest(g, block, size)) < _FAINT:
            # The axes disagree so sharply that every action's product may underflow.
            top = filled(g.outer, -math.inf)
            for j in range(size):
                g.outer[block, j] = outer_logit(b, plan, g.nu_floats, block, j)
                top = max(top, g.outer[block, j])
            for j in range(size):
                g.outer[block, j] = exp2((g.outer[block, j] - top) * LOG2_E)


@step
def mix(g: Grid, b: Beliefs, plan: Plan, n: Sizes, size: int, opens: bool, values: Floats, play: Table) -> float:
    """Put Σ φ · rule in `play`, and give Σ exp(w − CEILING), or 0 if underflow may have spoilt them."""
    for axis in range(n.axes):
        if opens or plan.kinds[axis] != NASH:
            for j in range(size):
                g.factor[axis, j] = exp2(g.nu[0] * (b.y[axis, j] * LOG2_E))
    _multiply_outer(g, b, plan, n, size)
    for j in range(size):
        g.sums[j] = 0.0
    s, inner, now = g.state, n.axes - 1, int(g.state[NOW])
    behind, a, beta0, gain = n.slots > 0 and s[BEHIND] != 0, s[A] * LOG2_E, values[BETA0], values[GAIN] * LOG2_E
    g.start[2] = a * g.start[0] + g.start[1] - s[CEILING] * LOG2_E
    least = filled(g.sums, 1.0)
    for block in range(n.blocks):
        weight = exp2(g.start[2] + a * g.block_start[block] + gain * g.gained[now, block])
        if behind:
            _catch_up(g, block, 1 - now, beta0)
        denominator, reward = filled(g.weight, 0.0), filled(g.weight, 0.0)
        for j in range(size):
            denominator += g.factor[inner, j] * g.outer[block, j]
            reward += g.factor[inner, j] * (g.outer[block, j] * g.regret[j])
        least = min(least, fold_smallest(g.sums, denominator))
        scale = 1.0 / denominator
        g.gained[1 - now, block] = reward * scale + beta0 * g.gained[now, block]
        weight *= scale
        g.weight[block] = weight
        for j in range(size):
            g.sums[j] += g.outer[block, j] * fold(g.sums, weight * g.factor[inner, j])
    s[BEHIND] = 0.0
    mass = 0.0
    for j in range(size):
        play[j] = total(g.sums[j])
        mass += play[j]
    for j in range(size):
        play[j] /= mass
    return mass if mass > 1e-100 and smallest(least) > 1e-270 else 0.0


@step
def add_scores(g: Grid, plan: Plan, n: Sizes, size: int, base: float, values: Floats, scores: Floats) -> None:
    """Add the slopes through each rule's w, in which LL has the slope weight × (base + Σ pull × factors)."""
    inner, points = n.axes - 1, len(plan.nus)
    for axis in range(inner):
        g.margin[axis] = 0.0
    margin = filled(g.margin, 0.0)
    by_gain, by_beta0, by_tau = filled(g.sums, 0.0), filled(g.sums, 0.0), filled(g.sums, 0.0)
    now, transferred = int(g.state[NOW]), g.state[TAU_FADE] != 0
    for block in range(n.blocks):
        slope = filled(g.weight, base)
        for j in range(size):
            slope += g.factor[inner, j] * (g.outer[block, j] * g.pull[j])
        slope *= g.weight[block]
        margin += slope
        by_gain += fold(g.sums, slope * g.gained[now, block])
        by_beta0 += fold(g.sums, slope * g.by_beta0[block])
        if transferred:
            by_tau += fold(g.sums, slope * g.by_tau[block])
        in_block = fold(g.sums, slope)
        for axis in range(inner):
            g.margin_lanes[axis, plan.digits[block, axis]] += in_block
    g.margin[inner] = margin

    # w¹ = −Σ gap² / 2σ², so each axis needs only its own margin of the slopes.
    s, sigma, gain = g.state, values[SIGMA], values[GAIN]
    squares = 0.0
    for axis in range(n.axes):
        first, second = filled(g.sums, 0.0), filled(g.sums, 0.0)
        for point in range(points):
            first += g.margin_lanes[axis, point] * g.gap[axis, point]
            second += g.margin_lanes[axis, point] * (g.gap[axis, point] * g.gap[axis, point])
        scores[AXES + 2 * axis + 1] += s[A] * total(first) / (sigma * sigma)
        squares += total(second)
    by_theta = fold(g.sums, margin) * g.theta_gap[0]
    scores[THETA] += s[A] * total(by_theta) * plan.theta_steps / (sigma * sigma)
    by_a = -(squares + total(by_theta * g.theta_gap[0])) / (2 * sigma * sigma)
    scores[SIGMA] -= 2 * s[A] * by_a / sigma
    scores[GAIN] += total(by_gain)
    scores[BETA0] += s[A_BY_BETA0] * by_a + gain * total(by_beta0)
    scores[TAU] += s[A_BY_TAU] * by_a + gain * s[TAU_FADE] * total(by_tau)
