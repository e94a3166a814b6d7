"""Simulated experiments like the 2002 paper's, whose sessions are alike or have parameters of their own."""

import numpy as np
from rulelearning.models.simulation import parameters_for, simulate
from scipy.special import expit, logit, softmax

import rulelearning as rl
from rulelearning.core import seeds

MODEL = "stahl-haruvy2002"
TRUTH = rl.papers.estimates(MODEL)


def _own_values(values, rng):
    masses = np.log([values["delta_herd"], values["epsilon"], 1 - values["delta_herd"] - values["epsilon"]])
    herd, tremble, _ = softmax(masses + rng.normal(0, 0.3, 3))
    return values | {
        "nu1": values["nu1"] * rng.lognormal(0, 0.4),
        "theta": expit(logit(values["theta"]) + rng.normal(0, 0.5)),
        "delta_herd": herd,
        "epsilon": tremble,
        "beta1": values["beta1"] * rng.lognormal(0, 0.3),
    }


def experiment(sessions, kind, values, *place, times=1):
    """The first `sessions` of the paper's design, `times` over."""
    rng, spec = seeds.generator(2002, kind, sessions, *place), rl.model(MODEL).spec
    empty = rl.papers.design(MODEL).layout(rng).take(np.tile(np.arange(sessions), times))
    rows = [values] if kind == "alike" else [_own_values(values, rng) for _ in range(empty.n_sessions)]
    parameters = parameters_for(spec, empty)
    return simulate(spec, empty, np.array([parameters.unchecked(row) for row in rows]), int(rng.integers(2**62)))
