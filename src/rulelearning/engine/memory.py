"""One learner's working memory, carved from a flat array.

The grid is laid out for vectors. *Lanes* run over θ, with θ̄ in the last one. A *tile* is the lanes of
every ν on the last axis. A *block* is the tile at one place on the outer axes.
"""

from typing import Any, NamedTuple

from rulelearning.engine.compiling import step
from rulelearning.engine.inputs import HERD_ROWS, Plan
from rulelearning.engine.simd import PIECE, Table, table

_PIECE = (0,) * PIECE


class Beliefs(NamedTuple):
    theta: Table  # lanes [2]: θ; then 1 in the last lane and 0 in the others
    theta_floats: Table  # the same, as floats
    q: Table  # lanes [role, action]; role 0 is the other, role 1 the learner's own
    q_floats: Table
    q_slope: Table  # [role, action]: dq/dθ̄
    log_q: Table  # lanes [action]: ln q of the own role
    log_q_slope: Table  # [action]
    seen: Table  # [role]: the run's periods so far
    y: Table  # lanes [axis, action]
    y_slope: Table  # [axis, action]: dy/dθ̄
    reply: Table  # lanes [action]


class Grid(NamedTuple):
    state: Table  # see grid.py
    gap: Table  # [axis, point]: grid numbers less the mean's; θ is the last axis
    theta_gap: Table  # the last row of `gap`, as lanes
    nu: Table  # tile
    nu_floats: Table
    start: Table  # tile [3]: w¹ on the last axis and θ; 0, or very low where there is no rule; a period's sum of both
    start_floats: Table
    block_start: Table  # [block]: w¹ on the outer axes
    factor: Table  # tile [axis, action]: exp(ν y)
    factor_lanes: Table  # the same, as lanes [axis × actions + action, ν]
    outer: Table  # lanes [block, action]: the product of the outer axes' factors
    regret: Table  # [action]: u − max u
    pull: Table  # [action]
    sums: Table  # lanes [action]
    logs: Table  # tile [3, action]
    margin: Table  # tile [axis]
    margin_lanes: Table  # the same, as lanes [axis, ν]
    weight: Table  # tile [block]: exp(w) over the play's denominator
    gained: Table  # tile [2, block]: S, where w = a w¹ + gain S
    by_beta0: Table  # tile [block]: dS/dβ0
    by_tau: Table  # tile [block]: dS/dτ at the start of the run


class Mixture(NamedTuple):
    """Column 0 of `first`, `w`, `level` and `reward` is the value; the slopes in each slot follow."""

    first: Table  # [row, 1 + slot]: w¹
    w: Table  # [row, 1 + slot]
    w_pieces: Table  # the same, in pieces
    level: Table  # [row, 1 + slot]: a
    reward: Table  # [row, 1 + slot]: g
    reward_pieces: Table
    sums: Table  # [1 + slot]
    sums_pieces: Table
    log_phi: Table  # [row]
    phi: Table  # [row]
    pull: Table  # [row]
    credit: Table  # [row, 2]
    play: Table  # [row, action]
    log_play: Table  # [row, action]: only for rows that are in logs
    in_logs: Table  # [row]
    slope: Table  # [tangent, action]: of the play, or of its log
    target: Table  # [tangent, 2]: its row and slot
    choices: Table  # [action]


class Sizes(NamedTuple):
    actions: int
    axes: int
    blocks: int
    rows: int
    tangents: int
    slots: int
    """0 where no slopes are wanted."""
    pieces: int
    """Those that hold a value and its slopes."""


@step
def sizes_of(plan: Plan, actions: int, slots: int) -> Sizes:
    axes = len(plan.kinds)
    rows = HERD_ROWS + len(plan.thetas) + len(plan.rules)
    tangents = axes + 2 + len(plan.tangents) if slots else 0
    return Sizes(actions, axes, len(plan.digits), rows, tangents, slots, slots // PIECE + 1)


@step
def _take(address: int, rows: int, columns: int, shape: Any) -> tuple[Table, int]:
    width = 1
    for length in shape[1]:
        width *= length
    return table(address, columns, shape[0]), address + (8 * rows * columns * width + 63) // 64 * 64


@step
def carve(address: int, plan: Plan, n: Sizes) -> tuple[Beliefs, Grid, Mixture, int]:
    """The tables that start at `address`, and the address at which they end."""
    points, thetas, actions = len(plan.nus), len(plan.thetas), n.actions
    floats = (((0,),), (1, 1))
    piece = (_PIECE,)
    lanes = ((plan.thetas,), (1, thetas))
    tile = ((plan.nus, plan.thetas), (points, thetas))
    at = (address + 63) // 64 * 64

    theta_floats = table(at, thetas, floats[0])
    theta, at = _take(at, 1, 2, lanes)
    q_floats = table(at, thetas, floats[0])
    q, at = _take(at, 2, actions, lanes)
    q_slope, at = _take(at, 2, actions, floats)
    log_q, at = _take(at, 1, actions, lanes)
    log_q_slope, at = _take(at, 1, actions, floats)
    seen, at = _take(at, 1, 2, floats)
    y, at = _take(at, n.axes, actions, lanes)
    y_slope, at = _take(at, n.axes, actions, floats)
    reply, at = _take(at, 1, actions, lanes)
    beliefs = Beliefs(theta, theta_floats, q, q_floats, q_slope, log_q, log_q_slope, seen, y, y_slope, reply)

    first, at = _take(at, n.rows, 1 + n.slots, floats)
    w_pieces = table(at, n.pieces, piece)
    w, at = _take(at, n.rows, n.pieces * PIECE, floats)
    level, at = _take(at, n.rows, 1 + n.slots, floats)
    reward_pieces = table(at, n.pieces, piece)
    reward, at = _take(at, n.rows, n.pieces * PIECE, floats)
    sums_pieces = table(at, n.pieces, piece)
    row_sums, at = _take(at, 1, n.pieces * PIECE, floats)
    log_phi, at = _take(at, 1, n.rows, floats)
    phi, at = _take(at, 1, n.rows, floats)
    row_pull, at = _take(at, 1, n.rows, floats)
    credit, at = _take(at, n.rows, 2, floats)
    play, at = _take(at, n.rows, actions, floats)
    log_play, at = _take(at, n.rows, actions, floats)
    in_logs, at = _take(at, 1, n.rows, floats)
    slope, at = _take(at, n.tangents, actions, floats)
    target, at = _take(at, n.tangents, 2, floats)
    choices, at = _take(at, 1, actions, floats)
    mixture = Mixture(
        first, w, w_pieces, level, reward, reward_pieces, row_sums, sums_pieces, log_phi, phi, row_pull, credit,
        play, log_play, in_logs, slope, target, choices,
    )  # fmt: skip

    state, at = _take(at, 1, 16, floats)
    theta_gap = table(at + 8 * n.axes * max(points, thetas), 1, lanes[0])
    gap, at = _take(at, n.axes + 1, max(points, thetas), floats)
    nu_floats = table(at, 1, floats[0])
    nu, at = _take(at, 1, 1, tile)
    start_floats = table(at, points * thetas, floats[0])
    start, at = _take(at, 1, 3, tile)
    block_start, at = _take(at, 1, n.blocks, floats)
    factor_lanes = table(at, points, lanes[0])
    factor, at = _take(at, n.axes, actions, tile)
    outer, at = _take(at, n.blocks, actions, lanes)
    regret, at = _take(at, 1, actions, floats)
    pull, at = _take(at, 1, actions, floats)
    sums, at = _take(at, 1, actions, lanes)
    logs, at = _take(at, 3, actions, tile)
    margin_lanes = table(at, points, lanes[0])
    margin, at = _take(at, 1, n.axes, tile)
    weight, at = _take(at, 1, n.blocks, tile)
    gained, at = _take(at, 2, n.blocks, tile)
    by_beta0, at = _take(at, 1, n.blocks if n.slots else 0, tile)
    by_tau, at = _take(at, 1, n.blocks if n.slots else 0, tile)
    grid = Grid(
        state, gap, theta_gap, nu, nu_floats, start, start_floats, block_start, factor, factor_lanes, outer,
        regret, pull, sums, logs, margin, margin_lanes, weight, gained, by_beta0, by_tau,
    )  # fmt: skip
    return beliefs, grid, mixture, at
