"""The papers' own procedure, on the literal equations, against the default fit."""

from types import SimpleNamespace

import numpy as np

import rulelearning as rl
from benchmarks.cases import NEW, literal
from benchmarks.timing import once, shown
from rulelearning.core.parallel import Workers
from rulelearning.estimation.optimize.annealing import anneal
from rulelearning.parameters.space import Space


def papers_procedure(seed):
    yield "on the 2002 paper's Table 3", "time", "log-likelihood"
    data, model = rl.example(), rl.model(NEW)
    model.fit(data, effort=0.1)
    for label, method in (("default fit", "multistart"), ("annealing and Nelder-Mead, on the engine", "annealing")):
        seconds, fit = once(lambda method=method: model.fit(data, method=method, seed=seed))
        yield label, shown(seconds), f"{fit.loglik:.2f}"
    parameters, equations = fit.likelihood.parameters, literal(NEW, data)
    slow = SimpleNamespace(loglik=lambda values, jobs=1: equations(parameters.named(values)))
    seconds, peak = once(
        lambda: anneal(slow, Space(parameters, {"tau": 0}), np.random.default_rng(seed), 1, Workers(1))
    )
    yield "annealing and Nelder-Mead, on the literal NumPy equations", shown(seconds), f"{peak.loglik:.2f}"
