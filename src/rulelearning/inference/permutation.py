"""The test of a treatment: permute it among the clusters, and set their scores at the null's fit against it.

The statistic is studentised, which keeps the level where treatments differ in spread and size (Janssen 1997).
"""

from __future__ import annotations

import math
from collections import Counter

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats, Ints
from rulelearning.data.clusters import Clusters
from rulelearning.inference.score import Null, efficient_scores
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.formulas import Term
from rulelearning.parameters.regressors import by_run, levels_of

PERMUTATIONS = 4999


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
    """[permutation, column]: the levels' squared distances from their common mean, each over its own variance."""
    means, precisions = [], []
    for level in np.unique(labels[0]):
        member = 1.0 * (labels == level)
        size = member[0].sum()
        means.append(mean := member @ scores / size)
        variance = (member @ scores**2 - size * mean**2) / (size - 1) if size > 1 else scores.var(axis=0) + 0 * mean
        precisions.append(size / np.maximum(variance, 1e-12))
    common = np.average(means, axis=0, weights=precisions)
    return np.asarray((np.array(precisions) * (np.array(means) - common) ** 2).sum(axis=0))


def _correlation(numbers: Floats, scores: Floats) -> Floats:
    """The studentised covariance of DiCiccio and Romano (2017), squared."""
    centred = numbers - numbers[0].mean()
    return np.asarray((centred @ scores) ** 2 / np.maximum(centred**2 @ scores**2, 1e-300))


def permutation_test(
    null: Null, full: Likelihood, column: str, clusters: Clusters, seed: int
) -> tuple[float, float] | None:
    """The p-value of a column's having no effect, and the least possible one; None where it varies within clusters."""
    uses = {base: term for base, terms in full.parameters.layout.terms.items() for term in terms if term.uses(column)}
    term = next(iter(uses.values()))._replace(columns=(column,))
    if (values := assigned(term, full, clusters)) is None:
        return None
    entries = null.likelihood.parameters.entries
    moved = np.array(
        [[e.base == base and e.is_value and name not in null.fixed for base in uses] for name, e in entries.items()],
        dtype=float,
    )
    point = null.space.nearest(null.values)
    nuisance = null.space.interior(point)
    # The tested parameters are tested together, so none is a nuisance to another.
    nuisance = nuisance[:, np.abs(moved.T @ np.abs(nuisance)).sum(axis=0) == 0]
    scores = efficient_scores(null.likelihood, clusters, point, nuisance, moved)
    # An estimate on a bound leaves a mean score, in proportion to a cluster's size.
    scores -= np.outer(clusters.choices / clusters.choices.sum(), scores.sum(axis=0))
    scores /= np.maximum(np.abs(scores).max(axis=0), 1e-300)
    labels = np.tile(values, (PERMUTATIONS + 1, 1))
    labels[1:] = seeds.generator(seed, "permutations").permuted(labels[1:], axis=1)
    largest = (_correlation if term.kind == "linear" else _welch)(labels, scores).max(axis=1, initial=0)
    sizes = list(Counter(values.tolist()).values())
    # Levels of one size can swap their clusters without changing the statistic.
    ties = sizes + ([] if term.kind == "linear" else list(Counter(sizes).values()))
    least = math.exp(sum(math.lgamma(size + 1) for size in ties) - math.lgamma(len(values) + 1))
    least = min(max(round(least, 12), 1 / len(labels)), 1.0)
    return max(float((largest >= largest[0] * (1 - 1e-9)).mean()), least), least
