"""A large simulated experiment gives back the parameters of every model and added rule."""

import pytest
from models.cases import ADDED, MODELS, named, simulated, values_for
from models.own_rules import Trend, level3
from scipy.stats import chi2

import rulelearning as rl

SESSIONS = [["16", "13"], ["19", "12"], ["14", "1"], ["13", "21"], ["9", "16"]]


def recovers(model, data, truth, fix=None):
    """The 99.9% likelihood-ratio region must hold the truth, and be small enough to mean something."""
    fit, likelihood = model.fit(data, fix=fix, effort=0.2, jobs=1), model.likelihood(data, jobs=1)
    limit = chi2.ppf(0.999, fit.n_parameters)
    assert 0 <= 2 * (fit.loglik - likelihood(truth)) < limit
    far = {name: value * (1 if name in (fix or {}) else 0.5) for name, value in truth.items()}
    assert 2 * (fit.loglik - likelihood(far)) > 3 * limit
    return fit


@pytest.mark.parametrize("name", [name for name in MODELS if name != "uniform"])
def test_every_model(name):
    model = rl.model(name)
    truth = values_for(model) | {"nash": {"nu3": 0.05}, "stahl2001": {"beta1": 0.1}}.get(name, {})
    truth |= {"nu3": 0.05, "beta1": 0.1} if name == "nash-learning" else {}
    alone = model.types[0].base.rule and name != "replicator"
    data = simulated(model, truth, SESSIONS, periods=8, subjects=30 if alone else 2000)
    recovers(model, data, truth)


@pytest.mark.parametrize("rule", ADDED)
def test_every_added_rule(rule):
    model, mass = rl.model(f"cournot-learning+{rule}", level="population"), f"delta_{rule.replace('-', '_')}"
    truth = values_for(model, beta1=0.1) | {mass: 0.25}
    known = {name: truth[name] for name in ("sigma", "beta0", "beta1", "tau", "theta")}
    fit = recovers(model, simulated(model, truth, SESSIONS, periods=8, subjects=2000), truth, known)
    assert fit.params[mass] == pytest.approx(0.25, abs=0.06)


def test_an_own_rule_and_own_evidence():
    model = rl.model("cournot", rules=[Trend], evidence={"level3": level3})
    truth = values_for(model, delta_trend=0.4)
    fit = recovers(model, simulated(model, truth, SESSIONS, periods=8, subjects=2000), truth)
    assert fit.params["nu_level3"] == pytest.approx(truth["nu_level3"], rel=0.15)


@pytest.mark.parametrize("lab", ["two-roles-paired", "order"])
def test_other_games(lab):
    model = rl.model("cournot+inertia")
    truth = values_for(model, delta_inertia=0.3)
    recovers(model, model.simulate(named(lab).data.design.with_sessions(60), truth, jobs=1), truth)
