"""Between the lanes' tables and a register's worth of columns."""

import math

from rulelearning.engine.compiling import step
from rulelearning.engine.grid.arrays import (
    BETA0,
    GAIN,
    HEIGHTS,
    SIGMA,
    TAU,
    Period,
    Plan,
    Propensities,
    Sizes,
    Sums,
    Workspace,
)
from rulelearning.engine.lanes import History, Lanes, Request, Slots, values_of
from rulelearning.engine.simd import LOG2_E, floats


@step
def column_at(plan: Plan, h: History, lanes: Lanes, number: int) -> tuple[int, int, int, int]:
    """Its lane, its place in that, and its stream's first cell and length. Spare places repeat the last column."""
    number = min(number, len(lanes.stream) * plan.columns - 1)
    lane = number // plan.columns
    start = h.starts[lanes.stream[lane]]
    return lane, number - lane * plan.columns, start, h.starts[lanes.stream[lane] + 1] - start


@step
def read_values(p: Propensities, plan: Plan, n: Sizes, h: History, lanes: Lanes, slots: Slots, first: int) -> None:
    law, width = floats(p.law), len(plan.piece)
    for i in range(width):
        values = values_of(lanes, column_at(plan, h, lanes, first + i)[0])
        law[BETA0, i], law[GAIN, i] = values[slots.beta0], values[slots.gain]
        law[TAU, i], law[SIGMA, i] = values[slots.tau], values[slots.sigma]
        for axis in range(n.axes):
            floats(p.height)[axis, i] = values[slots.heights + plan.axes[axis]]


@step
def read_period(
    now: Period, plan: Plan, n: Sizes, h: History, lanes: Lanes, request: Request, first: int, time: int,
    in_full: bool,
) -> tuple[int, int]:  # fmt: skip
    """Give the most actions that a column has, and the most that one wants. Only `in_full` reads the evidence."""
    most, most_wanted, thetas = 0, 0, plan.evidence.shape[1]
    for i in range(len(plan.piece)):
        _, column, start, length = column_at(plan, h, lanes, first + i)
        cell, point = start + min(time, length - 1), column // thetas
        actions, theta = h.actions[h.side[cell]], column - point * thetas
        learns = time + 1 < min(length, request.stop) and not math.isnan(h.earned[cell, 0])
        floats(now.opens)[0, i] = 1.0 * (max(request.opened, 1) <= time < length and h.opens[cell])
        floats(now.learns)[0, i] = 1.0 * learns
        best, wanted = -math.inf, 0
        for j in range(actions * in_full):
            best = max(best, h.earned[cell, j])
        for j in range(n.actions):
            is_wanted = j < actions and (request.every_action or h.counts[cell, j] > 0)
            place = j if j >= actions else wanted if is_wanted else actions - 1 - j + wanted
            wanted += is_wanted
            if not in_full:
                continue
            base = plan.nus[point] * plan.evidence[cell, theta, max(plan.sliced, 0), j] * LOG2_E
            floats(now.base)[place, i] = base if j < actions else -math.inf
            floats(now.regret)[place, i] = h.earned[cell, j] - best if learns and j < actions else 0.0
            for axis in range(n.axes):
                floats(now.y)[axis * n.actions + place, i] = plan.evidence[cell, theta, plan.axes[axis], j] * LOG2_E
        most, most_wanted = max(most, actions), max(most_wanted, wanted)
    return most, most_wanted


@step
def write_sums(
    work: Workspace, plan: Plan, n: Sizes, h: History, lanes: Lanes, first: int, time: int, wanted: int, out: Sums
) -> None:
    derivatives, width, found = HEIGHTS + n.axes, len(plan.piece), floats(work.found)
    for i in range(min(width, len(lanes.stream) * plan.columns - first)):
        lane, column, _, length = column_at(plan, h, lanes, first + i)
        cell = lanes.first[lane] + time
        for k in range(wanted + 1 if time < length else 0):
            out.scale[cell, k, column] = floats(work.scale)[k, i] * math.log(2)
            out.value[cell, k, column] = found[k * (derivatives + 1) + derivatives, i]
            for d in range(min(derivatives, out.gradient.shape[3])):
                out.gradient[cell, k, column, d] = found[k * (derivatives + 1) + d, i]
