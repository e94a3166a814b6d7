"""The papers' own search: simulated annealing, then Nelder and Mead's simplex."""

import itertools
import math

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.parallel import Workers
from rulelearning.estimation.optimize.local import Maximum
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.space import Space

EVALUATIONS = 13_502
"""The length of the annealing in Stahl (2001), appendix A.1."""


def anneal(likelihood: Likelihood, space: Space, rng: np.random.Generator, effort: float, workers: Workers) -> Maximum:
    from scipy.optimize import dual_annealing, minimize

    budget, calls, name = max(round(EVALUATIONS * effort), 10), itertools.count(), "Annealing"

    def cost(point: Floats) -> float:
        if (done := next(calls)) % 100 == 0:
            workers.report(name, min(done, budget - 1), budget)
        loglik = likelihood.loglik(space.values(point)[0], workers.count)
        return -loglik if math.isfinite(loglik) else 1e100

    point, cube = np.empty(0), [(0.0, 1.0)] * len(space)
    if len(space):
        point = dual_annealing(cost, cube, maxfun=budget, maxiter=budget, no_local_search=True, rng=rng).x
        point = minimize(cost, point, method="Nelder-Mead", bounds=cube, options={"maxfev": 5000, "adaptive": True}).x
    workers.report(name, budget, budget)
    values = space.values(point)[0]
    return Maximum(likelihood.loglik(values), values)
