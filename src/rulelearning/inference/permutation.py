"""The test of a treatment: permute it among the clusters, and set their scores at the null's fit against it.

What is permuted is the p-value of Welch's test. Such prepivoting keeps the level where treatments differ in spread and
in size (Janssen 1997; Chung and Romano 2016).
"""

from __future__ import annotations

import functools
import math
from collections import Counter

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats, Ints
from rulelearning.data.clusters import Clusters
from rulelearning.inference.score import Null, Scores
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.formulas import Term
from rulelearning.parameters.regressors import by_run, levels_of

PERMUTATIONS = 1999


def assigned(term: Term, likelihood: Likelihood, clusters: Clusters) -> Floats | None:
    """Each cluster's number or level; None where the term changes within one."""
    streams = likelihood.streams
    values = by_run(term, () if term.kind == "linear" else levels_of(term, streams.data), streams, per_stream=None)
    chose = np.add.reduceat(streams.counts.sum(axis=1), streams.run_starts[:-1]) > 0
    own = pd.Series(values[chose]).groupby(clusters.of_stream[streams.stream[streams.run_starts[:-1]]][chose])
    return np.asarray(own.first(), dtype=np.float64) if (own.min() == own.max()).all() else None


def strata(likelihood: Likelihood, clusters: Clusters) -> Ints:
    """Each cluster's cell of the categories that were assigned to whole clusters."""
    terms = {
        term for own in likelihood.parameters.layout.terms.values() for term in own if term.kind in ("cells", "shift")
    }
    columns = sorted({term._replace(columns=(column,)) for term in terms for column in term.columns})
    found = [own for term in columns if (own := assigned(term, likelihood, clusters)) is not None]
    return np.unique(np.column_stack([0 * clusters.choices, *found]), axis=0, return_inverse=True)[1].ravel()


def _welch(labels: Floats, scores: Floats) -> Floats:
    """[permutation, column]: minus the p-value of Welch's (1951) test that the levels have one mean."""
    from scipy.special import fdtrc

    members = 1.0 * (labels == np.unique(labels[0])[:, None, None])
    sizes, count = members[:, :1].sum(axis=2, keepdims=True), len(members)
    means, degrees = members @ scores / sizes, np.maximum(sizes - 1, 1)
    variances = np.where(sizes > 1, (members @ scores**2 - sizes * means**2) / degrees, scores.var(axis=0))
    precisions = sizes / np.maximum(variances, 1e-12)
    between = (precisions * (means - np.average(means, axis=0, weights=precisions)) ** 2).sum(axis=0) / (count - 1)
    unsure = ((1 - precisions / precisions.sum(axis=0)) ** 2 / degrees).sum(axis=0) / (count**2 - 1)
    return -np.asarray(fdtrc(count - 1, 1 / (3 * unsure), between / (1 + 2 * (count - 2) * unsure)))


def _correlation(numbers: Floats, scores: Floats) -> Floats:
    """The studentised covariance of DiCiccio and Romano (2017), squared."""
    centred = numbers - numbers[0].mean()
    return np.asarray((centred @ scores) ** 2 / np.maximum(centred**2 @ scores**2, 1e-300))


@functools.lru_cache(maxsize=8)
def _orders(clusters: int, seed: int) -> Ints:
    """[permutation, cluster]. The first row is the data's own."""
    orders = np.tile(np.arange(clusters), (PERMUTATIONS + 1, 1))
    orders[1:] = seeds.generator(seed, "permutations").permuted(orders[1:], axis=1)
    return orders


def least_p_value(values: Floats, *, linear: bool = False) -> float:
    """The share of all assignments that give the same statistic as the data's. Levels of one size can swap."""
    sizes = list(Counter(values.tolist()).values())
    ties = sizes + ([] if linear else list(Counter(sizes).values()))
    least = math.exp(sum(math.lgamma(size + 1) for size in ties) - math.lgamma(len(values) + 1))
    return min(max(round(least, 12), 1 / (PERMUTATIONS + 1)), 1.0)


def _p_value(values: Floats, scores: Floats, choices: Floats, seed: int, *, linear: bool = False) -> float:
    """Of the clusters' `values` having nothing to do with any column of their scores."""
    # An estimate on a bound leaves a mean score, in proportion to a cluster's size.
    scores = scores - np.outer(choices / choices.sum(), scores.sum(axis=0))
    scores /= np.maximum(np.abs(scores).max(axis=0), 1e-300)
    largest = (_correlation if linear else _welch)(values[_orders(len(values), seed)], scores).max(axis=1, initial=-1)
    return max(float((largest >= largest[0] - 1e-9 * abs(largest[0])).mean()), least_p_value(values, linear=linear))


def permutation_test(
    null: Null, full: Likelihood, column: str, clusters: Clusters, seed: int
) -> tuple[float, float] | None:
    """The p-value of a column's having no effect, and the least possible one; None where it varies within clusters."""
    uses = {base: term for base, terms in full.parameters.layout.terms.items() for term in terms if term.uses(column)}
    term = next(iter(uses.values()))._replace(columns=(column,))
    if (values := assigned(term, full, clusters)) is None or not np.ptp(values):
        return None
    entries, point, linear = null.likelihood.parameters.entries, null.space.nearest(null.values), term.kind == "linear"
    moved = [[e.base == base and e.is_value and name not in null.fixed for base in uses] for name, e in entries.items()]
    tested, directions = np.array(moved, dtype=float), null.space.interior(point)
    # The tested parameters are tested together, so none is a nuisance to another.
    nuisance = directions[:, ~(tested.T @ np.abs(directions)).any(axis=0)]
    scores = Scores.of(null.likelihood, clusters, point, nuisance, tested).efficient
    return _p_value(values, scores, clusters.choices, seed, linear=linear), least_p_value(values, linear=linear)
