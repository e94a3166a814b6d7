"""The arithmetic of one step of the search: a quasi-Newton update, and the best step within a box."""

import math

from rulelearning.core.arrays import Floats
from rulelearning.engine.compiling import kernel, step


@kernel
def learn_curvature(curvature: Floats, moved: Floats, fall: Floats, work: Floats) -> None:
    """The BFGS update for a move and the fall in the gradient, with Powell's damping to keep it concave."""
    n, expected, seen = len(moved), 0.0, 0.0
    for i in range(n):
        work[0, i] = 0.0
        for j in range(n):
            work[0, i] += curvature[i, j] * moved[j]
        expected += moved[i] * work[0, i]
        seen += moved[i] * fall[i]
    if not (expected > 1e-14 and abs(seen) < 1e100):
        return
    trust = 1.0 if seen >= 0.2 * expected else 0.8 * expected / (expected - seen)
    seen = trust * seen + (1 - trust) * expected
    for i in range(n):
        work[1, i] = trust * fall[i] + (1 - trust) * work[0, i]
    for i in range(n):
        for j in range(n):
            curvature[i, j] += work[1, i] * work[1, j] / seen - work[0, i] * work[0, j] / expected


@step
def _solve_free(curvature: Floats, slope: Floats, held: Floats, factor: Floats, change: Floats) -> None:
    """Solve curvature · change = slope by Cholesky, with no change in the coordinates that are held."""
    n = len(slope)
    for i in range(n):
        change[i] = 0.0 if held[i] else slope[i]
        for j in range(i + 1):
            entry = 0.0 if held[i] or held[j] else curvature[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = entry / factor[j, j]
                change[i] -= factor[i, j] * change[j]
            else:
                factor[i, i] = math.sqrt(max(entry, 1e-12 * curvature[i, i]) + 1e-9)
        change[i] /= factor[i, i]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            change[i] -= factor[j, i] * change[j]
        change[i] /= factor[i, i]


@kernel
def best_step(
    curvature: Floats, gradient: Floats, at: Floats, radius: Floats, to: Floats, work: Floats
) -> tuple[float, float]:
    """Put in `to` the point of the unit cube, within `radius` of `at`, where the quadratic model is highest.

    Gives the model's gain and the step's length. `work` has three rows more than `curvature`.
    """
    n = len(at)
    slope, held, change = work[n], work[n + 1], work[n + 2]
    for i in range(n):
        to[i], slope[i] = at[i], gradient[i]
        held[i] = -1.0 if at[i] <= 0 and slope[i] <= 0 else 1.0 if at[i] >= 1 and slope[i] >= 0 else 0.0
    for _ in range(4 * n + 4):
        _solve_free(curvature, slope, held, work, change)
        share, blocked, wall = 1.0, -1, 0.0
        for i in range(n):
            limit = min(at[i] + radius[i], 1.0) if change[i] > 0 else max(at[i] - radius[i], 0.0)
            if change[i] != 0 and (limit - to[i]) / change[i] < share:
                share, blocked, wall = (limit - to[i]) / change[i], i, limit
        for i in range(n):
            to[i] = min(max(to[i] + share * change[i], 0.0), 1.0)
            for j in range(n):
                slope[j] -= share * change[i] * curvature[j, i]
        if blocked >= 0:
            to[blocked], held[blocked] = wall, math.copysign(1.0, change[blocked])
            continue
        freed, strongest = -1, 1e-9
        for i in range(n):
            if -held[i] * slope[i] > strongest:
                freed, strongest = i, -held[i] * slope[i]
        if freed < 0:
            break
        held[freed] = 0.0
    gain, length = 0.0, 0.0
    for i in range(n):
        gain += 0.5 * (gradient[i] + slope[i]) * (to[i] - at[i])
        length = max(length, abs(to[i] - at[i]))
    return gain, length
