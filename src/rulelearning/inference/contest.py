"""Fit a null and its alternative to the same simulated data, and set them against each other."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats
from rulelearning.data.experiment import Experiment
from rulelearning.inference.dispersion import clustered_se
from rulelearning.inference.effort import TEST, Effort
from rulelearning.inference.fitting import lift
from rulelearning.inference.generator import Generator
from rulelearning.inference.refitting import Refitter
from rulelearning.inference.search import Search
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.nesting import Embedding, embed
from rulelearning.models.spec import Spec


class Contrast(NamedTuple):
    statistic: float
    z: float

    @classmethod
    def of(cls, differences: Floats, nested: bool) -> Contrast:
        """From each session's log-likelihood under the alternative less that under the null."""
        gain, se = float(differences.sum()), clustered_se(differences)
        if nested and gain < 1e-4:
            return cls(0.0, 0.0)
        return cls(2 * gain, gain / se if se > 0 else math.nan)


def nesting_of(
    null: Spec, null_fixed: Mapping[str, float], full: Spec, full_fixed: Mapping[str, float], actions: int
) -> Embedding | None:
    """The embedding, if the null also fixes all that the alternative does."""
    embedding = embed(null, full, actions)
    pinned = embedding.carry(null_fixed) if embedding else {}
    return embedding if all(pinned.get(name) == value for name, value in full_fixed.items()) else None


@dataclass(frozen=True)
class Contest:
    """Fits the null and the alternative to the same new data."""

    null: Refitter
    full: Refitter
    embedding: Embedding | None

    def __call__(self, data: Experiment, rng: np.random.Generator) -> tuple[Search, Search, Contrast]:
        null = self.null(data, rng)
        likelihood = Likelihood(self.full.spec, null.likelihood.streams)
        full = self.full(likelihood, rng, self._lifted(null, likelihood), TEST)
        return null, full, self._contrast(null, full)

    def search_on(self, null: Search, full: Search, effort: Effort) -> Contrast:
        """Give both fits a whole search more."""
        null.run(effort.suited(null.likelihood))
        full.run(effort.suited(full.likelihood), self._lifted(null, full.likelihood))
        return self._contrast(null, full)

    def _lifted(self, null: Search, likelihood: Likelihood) -> list[Floats]:
        return lift(likelihood, self.embedding.carry(null.named)) if self.embedding else []

    def _contrast(self, null: Search, full: Search) -> Contrast:
        if self.embedding:
            # The alternative's search is the longer one, and must not win by that alone.
            names, values = null.likelihood.parameters.names, full.named
            back = {name: values.get(self.embedding.names[name]) for name in names if name in self.embedding.names}
            null.climb([null.start_at(null.likelihood.parameters.unchecked(back))], polish=True)
        ours, theirs = (refit.likelihood.session_logliks(refit.best.working) for refit in (full, null))
        return Contrast.of(ours - theirs, self.embedding is not None)


@dataclass(frozen=True)
class NullReplicate:
    generator: Generator
    contest: Contest
    seed: int
    effort: Effort
    rival: float | None
    """The observed statistic, if replicates near it are to get the search that the data got."""

    def __call__(self, number: int) -> list[float]:
        rng = seeds.generator(self.seed, "test", number)
        null, full, contrast = self.contest(self.generator(rng), rng)
        return list(self.contest.search_on(null, full, self.effort) if self.is_near(contrast.statistic) else contrast)

    def is_near(self, statistic: float) -> bool:
        """Whether it might change sides. A short search understates the statistic, which would reject too often."""
        return self.rival is not None and -3 < statistic - self.rival < 1
