"""A period of the grid in logs: slow, and exact where the products underflow."""

import math

from rulelearning.engine.compiling import step
from rulelearning.engine.grid import learning
from rulelearning.engine.grid.arrays import Period, Plan, Propensities, Sizes, Workspace
from rulelearning.engine.grid.products import outer_logit
from rulelearning.engine.lanes import TOTAL
from rulelearning.engine.simd import Vector, exp2, filled, fold_largest


@step
def _set_logits(now: Period, work: Workspace, plan: Plan, n: Sizes, actions: int, block: int) -> None:
    """Put a block's logits, less their largest, in the first row of factors."""
    top = filled(work.factor, -math.inf)
    for j in range(actions):
        work.factor[0, j] = outer_logit(now, work, plan, n, block, j) + work.nus[0] * now.y[n.axes - 1, j]
        top = max(top, work.factor[0, j])
    for j in range(actions):
        work.factor[0, j] = work.factor[0, j] - top


@step
def _log_term(work: Workspace, log_weight: Vector, k: int) -> Vector:
    return log_weight if k == TOTAL else log_weight + work.factor[0, k - 1]


@step
def walk_period(
    p: Propensities, now: Period, work: Workspace, plan: Plan, n: Sizes, actions: int, wanted: int,
    reports: bool, gradient: bool, transferred: bool,
) -> None:  # fmt: skip
    """As `products.walk_period`, with each sum scaled by its own largest term."""
    learning.start_sums(p, work, n, wanted, filled(p.ceiling, 0.0))
    for k in range(wanted + 1):
        work.scale[k] = -1e300
    for block in range(n.blocks):
        _set_logits(now, work, plan, n, actions, block)
        for k in range(wanted + 1):
            work.scale[k] = max(work.scale[k], fold_largest(_log_term(work, learning.log_weight(p, work, n, block), k)))
    for block in range(n.blocks):
        _set_logits(now, work, plan, n, actions, block)
        denominator, reward = filled(work.factor, 0.0), filled(work.factor, 0.0)
        for j in range(actions):
            play = exp2(work.factor[0, j])
            denominator, reward = denominator + play, reward + play * now.regret[j]
        for k in range(wanted + 1):
            terms = exp2(min(_log_term(work, learning.log_weight(p, work, n, block), k) - work.scale[k], 1.0))
            terms = terms if k == TOTAL else terms / denominator
            learning.add_terms(p, work, n, k, block, terms, filled(work.outer, 1.0), gradient, transferred)
        learning.reinforce_block(p, now, block, reward / denominator, gradient)
    for k in range(wanted + 1):
        learning.finish_sum(p, work, n, k, gradient)
    p.ceiling[0] = work.scale[TOTAL]
