"""What a contest's kernels look up. It is cached here and not in the game, which is pickled for every worker.

`rules` are as in the kernels, but with the targets as a tuple.
"""

from functools import lru_cache
from itertools import chain, combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array, vstack
from scipy.special import betaincinv, factorial

from rulelearning.core.arrays import Floats, Ints
from rulelearning.games.payoffs import contest_kernels as kernels

SAMPLE_BITS = 12
MOST_COMPARISONS = 50_000_000
_ROWS_AT_ONCE = 2**12


def for_kernels(rules: tuple[Any, ...]) -> tuple[Any, ...]:
    return np.array(rules[0], dtype=np.int64), *rules[1:]


def wins(rules: tuple[Any, ...], profiles: Ints, n_actions: int) -> Floats:
    """[profile, action]: the shares of the prize."""
    shares = np.zeros((len(profiles), n_actions))
    kernels.against_profiles(for_kernels(rules), np.ascontiguousarray(profiles, dtype=np.int64), shares)
    return shares


@lru_cache(maxsize=8)
def enumeration(rules: tuple[Any, ...], others: int, n_actions: int) -> tuple[Any, ...]:
    """The shares of the prize against every sorted profile, times its number of orders, as a sparse table.

    Winners are neighbours, so a row holds the differences from one action to the next. One action more stands
    for uniform play: a forecast is that and the few actions seen so far, and so needs few of the rows.
    """
    # A profile's row is its number in the combinatorial number system, which puts uniform play last.
    digits = np.array([[comb(action + i, i + 1) for action in range(n_actions + 1)] for i in range(others)])

    def rows(profiles: Ints) -> Ints:
        return np.asarray(digits[np.arange(others), profiles].sum(axis=-1))

    listed = chain.from_iterable(combinations_with_replacement(range(n_actions + 1), others))
    profiles = np.fromiter(listed, np.int16).reshape(-1, others)
    profiles = profiles[np.argsort(rows(profiles))]
    n_uniform = (profiles == n_actions).sum(axis=1)

    pure = profiles[n_uniform == 0]
    pieces = np.array_split(pure, len(pure) // _ROWS_AT_ONCE + 1)
    table = vstack([_differences(wins(rules, piece, n_actions)) for piece in pieces], format="csr")
    for count in range(1, others + 1):
        drawn = np.repeat(profiles[n_uniform == count][:, None], n_actions, axis=1)
        drawn[..., -1] = np.arange(n_actions)
        sources = rows(np.sort(drawn)).ravel()
        cells = np.full(len(sources), 1 / n_actions), sources, np.arange(0, len(sources) + 1, n_actions)
        table = vstack([table, csr_array(cells, shape=(len(drawn), table.shape[0])) @ table], format="csr")

    run, orders = np.ones(len(profiles)), np.full(len(profiles), factorial(others))
    for same in (profiles[:, 1:] == profiles[:, :-1]).T:
        run = run * same + 1
        orders /= run
    values = table.data * np.repeat(orders, np.diff(table.indptr))
    return digits, table.indptr.astype(np.uint32), table.indices.astype(np.uint8), values


def _differences(shares: Floats) -> Any:
    steps = np.diff(shares, prepend=0).ravel()
    cells = np.flatnonzero(steps != 0)
    return csr_array((steps[cells], np.divmod(cells, shares.shape[1])), shape=shares.shape)


@lru_cache(maxsize=8)
def sample(others: int) -> tuple[Ints, Ints]:
    """A fixed Sobol sample of the others' sorted quantiles, in whole steps; and the swaps for a derivative.

    The middle one is drawn first, then the middle of each half, since early coordinates are the most even.
    """
    from scipy.stats import qmc

    points = qmc.Sobol(others + 2, seed=np.random.default_rng(0)).random_base2(SAMPLE_BITS)
    steps, quantiles = kernels.QUANTILES, np.zeros((others + 2, len(points)))
    quantiles[-1] = 1
    spans = [(0, others + 1)]
    for point, (low, high) in zip(points.T[2:], spans, strict=True):
        middle = (low + high) // 2
        share = betaincinv(middle - low, high - middle, point)
        quantiles[middle] = quantiles[low] + share * (quantiles[high] - quantiles[low])
        spans += [(a, b) for a, b in ((low, middle), (middle, high)) if b - a > 1]
    swaps = points[: len(points) // 4, 1::-1] * [others, steps]
    return (quantiles[1:-1] * steps).clip(0, steps - 1).astype(np.uint16, "C"), swaps.astype(np.uint16, "C")


@lru_cache(maxsize=8)
def spans(rules: tuple[Any, ...], n_actions: int) -> Ints:
    """[the others' sum, one's rival]: the first and last own actions that the rival does not beat.

    They are doubled, moved out by 1 unless they tie, and kept in 16 bits each. The table is empty where it is too
    large, where the target is no function of the sum, or where such actions do not lie together.
    """
    targets, ranked, *_ = rules
    none, own = np.empty((0, 0), np.int32), np.arange(n_actions, dtype=np.int16)
    if ranked or len(targets) * n_actions**2 > MOST_COMPARISONS:
        return none
    target = sliding_window_view(np.array(targets, np.int16), n_actions)[:, None]
    lead = np.abs(4 * own[:, None] - target) - np.abs(4 * own - target)
    first, last = (lead >= 0).argmax(axis=2), n_actions - 1 - (lead[..., ::-1] >= 0).argmax(axis=2)
    if ((lead <= 0) & (own > first[..., None]) & (own < last[..., None])).any():
        return none
    ends = np.stack([first, last], axis=2)
    outright = np.take_along_axis(lead, ends, axis=2) > 0
    return np.asarray((2 * ends + outright * np.array([-1, 1])) @ [1 << 16, 1], np.int32)
