"""New data from a model, for bootstraps, tests, checks and planning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.data.design import Design
from rulelearning.data.experiment import Experiment
from rulelearning.inference.estimate import Estimate
from rulelearning.models.simulation import simulate
from rulelearning.models.spec import Spec


@dataclass(frozen=True)
class Generator:
    """Makes data from a model in a design, afresh for each random generator."""

    spec: Spec
    design: Design
    working: Floats

    @classmethod
    def of(cls, estimate: Estimate) -> Generator:
        return cls(estimate.bound_likelihood.spec, estimate.data.design, estimate.working)

    def __call__(self, rng: np.random.Generator) -> Experiment:
        return simulate(self.spec, self.design.layout(rng), self.working[None], int(rng.integers(2**62)))
