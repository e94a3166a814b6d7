"""New data from a model, for bootstraps, tests, checks and planning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.data.design import Design
from rulelearning.data.experiment import Experiment
from rulelearning.inference.estimate import Estimate
from rulelearning.inference.variation import Variation
from rulelearning.models.simulation import simulate
from rulelearning.models.spec import Spec


@dataclass(frozen=True)
class Generator:
    """Makes data from a model in a design, afresh for each random generator."""

    spec: Spec
    design: Design
    working: Floats
    variation: Variation | None = None
    """If given, each session draws its own values from it."""

    @classmethod
    def of(cls, estimate: Estimate, variation: Variation | None = None) -> Generator:
        return cls(estimate.bound_likelihood.spec, estimate.data.design, estimate.working, variation)

    def __call__(self, rng: np.random.Generator) -> Experiment:
        empty = self.design.layout(rng)
        working = self.variation.draw(rng, empty.n_sessions) if self.variation else self.working[None]
        return simulate(self.spec, empty, working, int(rng.integers(2**62)))
