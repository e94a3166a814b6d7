"""Fit a model again, to data that are like those of an earlier fit."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.data.experiment import Experiment
from rulelearning.inference import diagnosis
from rulelearning.inference.effort import REFIT, Effort
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.fitting import new_search
from rulelearning.inference.ordering import order_types
from rulelearning.inference.search import Search
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.parameters import Values
from rulelearning.models.spec import Spec


@dataclass(frozen=True)
class Refitter:
    """Fits a model to data like those of an earlier fit, from that fit's peaks and from fresh starts."""

    spec: Spec
    fixed: Mapping[str, float]
    peaks: Sequence[Values]

    @classmethod
    def of(cls, estimate: Estimate) -> Refitter:
        return cls(estimate.bound_likelihood.spec, estimate.fixed, [estimate.values, *estimate.other_peaks[:1]])

    def __call__(
        self,
        data: Experiment | Likelihood,
        rng: np.random.Generator,
        also: Sequence[Floats] = (),
        effort: Effort = REFIT,
    ) -> Search:
        likelihood = data if isinstance(data, Likelihood) else Likelihood.of(self.spec, data)
        search = new_search(likelihood, self.fixed, rng)
        known = [likelihood.parameters.unchecked(peak) for peak in self.peaks]
        if not math.isfinite(search.run(effort, [*known, *also]).loglik):
            raise ModelError("the log-likelihood is not finite at any start")
        return search

    def values(self, refit: Search) -> list[float]:
        """A refit's estimates, with its types matched to those of the earlier fit."""
        parameters = refit.likelihood.parameters
        working = order_types(parameters, self.fixed, refit.best.working, like=parameters.unchecked(self.peaks[0]))
        return list(diagnosis.estimates(refit.likelihood, refit.space, self.fixed, working)[0].values())
