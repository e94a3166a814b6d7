"""The grid in logs: slow, and exact where the products of grid.py underflow."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import step
from rulelearning.engine.grid import NOW, A, outer_logit
from rulelearning.engine.inputs import BETA0, GAIN, Plan
from rulelearning.engine.memory import Beliefs, Grid, Sizes
from rulelearning.engine.simd import LOG2_E, Table, Vector, exp2, filled, largest, log, total

# The rows of `Grid.logs`.
_PLAY, _TOP, _SUM = range(3)


@step
def exp(x: Vector) -> Vector:
    return exp2(x * LOG2_E)


@step
def log_propensity(g: Grid, block: int, gain: float) -> Vector:
    return g.state[A] * (g.start[0] + g.block_start[block]) + g.start[1] + gain * g.gained[int(g.state[NOW]), block]


@step
def _log_play(g: Grid, b: Beliefs, plan: Plan, block: int, size: int) -> None:
    """ln softmax(Σ ν y) for one block."""
    top, denominator = filled(g.logs, -math.inf), filled(g.logs, 0.0)
    for j in range(size):
        logit = outer_logit(b, plan, g.nu_floats, block, j) + g.nu[0] * b.y[len(plan.kinds) - 1, j]
        g.logs[_PLAY, j] = logit
        top = max(top, logit)
    for j in range(size):
        denominator += exp(g.logs[_PLAY, j] - top)
    shift = log(denominator)
    for j in range(size):
        g.logs[_PLAY, j] = g.logs[_PLAY, j] - top - shift


@step
def mix(g: Grid, b: Beliefs, plan: Plan, n: Sizes, size: int, values: Floats, log_play: Table) -> float:
    """Put ln Σ φ · rule in `log_play`, and give ln Σ exp(w)."""
    now = int(g.state[NOW])
    for j in range(size):
        g.logs[_TOP, j], g.logs[_SUM, j] = -1e300, 0.0
    for block in range(n.blocks):
        _log_play(g, b, plan, block, size)
        g.gained[1 - now, block] = values[BETA0] * g.gained[now, block]
        for j in range(size):
            g.gained[1 - now, block] += exp(g.logs[_PLAY, j]) * g.regret[j]
            term = log_propensity(g, block, values[GAIN]) + g.logs[_PLAY, j]
            top = max(g.logs[_TOP, j], term)
            g.logs[_SUM, j] = g.logs[_SUM, j] * exp(g.logs[_TOP, j] - top) + exp(term - top)
            g.logs[_TOP, j] = top
    best = -math.inf
    for j in range(size):
        peak = largest(g.logs[_TOP, j])
        log_play[j] = peak + math.log(total(g.logs[_SUM, j] * exp(g.logs[_TOP, j] - peak)))
        best = max(best, log_play[j])
    mass = 0.0
    for j in range(size):
        mass += math.exp(log_play[j] - best)
    log_mass = best + math.log(mass)
    for j in range(size):
        log_play[j] -= log_mass
    return log_mass


@step
def slopes(
    g: Grid, b: Beliefs, plan: Plan, size: int, gain: float, log_play: Table, log_mass: float, expected: float
) -> None:
    """Put LL's slope in each rule's w in `weight`.

    `pull` holds the choices of each action that are put down to the grid, and `expected` their number
    before the choices were seen.
    """
    for block in range(len(plan.digits)):
        _log_play(g, b, plan, block, size)
        log_phi = log_propensity(g, block, gain) - log_mass
        g.weight[block] = -expected * exp(log_phi)
        for j in range(size):
            if g.pull[j] > 0:
                g.weight[block] += g.pull[j] * exp(log_phi + g.logs[_PLAY, j] - log_play[j])
