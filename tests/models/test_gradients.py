"""Slopes against differences of the log-likelihood."""

import numpy as np
import pytest
from models import own_rules
from models.cases import ADDED, EVERYTHING, LEVELS, MODELS, history, named, table, values_for
from numpy.testing import assert_allclose

import rulelearning as rl

SHARP = {"nu0": 3, "nu1": 4.2, "nu2": 3.7, "nu3": 4.5, "sigma": 0.12, "delta_herd": 0, "epsilon": 0}


def check(model, data, params=None, skip=()):
    params = params or values_for(model)
    likelihood = model.likelihood(data, jobs=1)
    loglik, slopes = likelihood.with_gradient(params)
    assert loglik == pytest.approx(likelihood(params), rel=1e-13)
    for name in (name for name in params if name not in skip):
        step = 1e-5 * abs(params[name])
        up, down = (likelihood(params | {name: params[name] + sign * step}) for sign in (1, -1))
        noise = 1e-14 * abs(loglik) / step + 1e-5
        assert slopes[name] == pytest.approx((up - down) / (2 * step), rel=2e-5, abs=noise), name


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("lab", ["ragged", "two-roles", "order"])
@pytest.mark.parametrize("name", MODELS)
def test_every_model(name, lab, level):
    check(rl.model(name, level=level), named(lab).data)


@pytest.mark.parametrize(
    "name",
    [
        EVERYTHING,
        "+".join(["replicator", *ADDED]),
        "+".join(["fictitious-play", *ADDED]),
        "stahl2001+reciprocity(own_tau=true,omit_last=run)+constant",
        "ewa|cournot+inertia",
        "2*cournot-learning+imitation|reinforcement",
    ],
)
def test_added_rules_and_types(name):
    check(rl.model(name), named("ragged").data)


def test_estimated_first_attractions():
    params = values_for("ewa") | {f"ewa_start_{j}": 3.0 * j - 10 for j in range(2, 6)}
    check(rl.model("ewa(first=estimated)"), named("ragged").data, params)


@pytest.mark.parametrize("lab", ["ragged", "two-roles"])
@pytest.mark.parametrize("base", ["cournot-learning", "cournot", "stahl-haruvy2002"])
def test_own_rules_and_evidence(base, lab):
    model = rl.model(base, rules=own_rules.RULES, evidence={"level3": own_rules.squared}, level="individual")
    check(model, named(lab).data)


def test_another_grid():
    check(rl.model(grid=rl.Grid(top=2.0, ratio=2.5, size=4, thetas=9)), named("ragged").data)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", ["stahl-haruvy2002", "stahl2001", "cournot-learning", "cournot"])
def test_where_probabilities_are_kept_in_logs(name, level):
    model, data = rl.model(name, level=level), named("ragged").data
    params = {name: SHARP.get(name, x) for name, x in values_for(model).items()}
    params |= {"beta0": 0.999} if "beta0" in params else {}
    assert model.likelihood(data).predict(params).min(axis=None) < 1e-30
    check(model, data, params, skip=["delta_herd", "epsilon"])


def test_an_action_that_nobody_chose_for_long():
    data = history("A" * 400 + "BA", "A" * 401 + "C").data
    check(rl.model("stahl2001"), data, values_for("stahl2001", theta=0.95, nu0=0.004, sigma=0.3, beta0=0.9999))


def test_steep_slopes_of_ewa_are_not_taken_for_jumps():
    data = history("A" * 300 + "B", "A" * 301, game=table([[1, 0], [0, 1]])).data
    params = values_for("ewa", ewa_lambda=9.9, ewa_phi=0.999, ewa_kappa=0.999)
    check(rl.model("ewa"), data, params, skip=["ewa_n0"])  # Its slope here is below the logits' rounding.


def test_nor_are_those_of_evidence_in_large_payoffs():
    data = history("ABBAB", "BBAAA", "ABABB", game=table([[4e7, 0], [3e7, 2e7]])).data
    model = rl.model("cournot", rescale=False, evidence={"level3": own_rules.squared})
    check(model, data, {"nu1": 1e-8, "nu_level3": 1e-7, "theta": 0.6})


def test_slopes_at_an_upper_bound_look_inwards():
    likelihood, params = rl.model("ewa").likelihood(named("ragged").data), values_for("ewa", ewa_delta=1)
    difference = (likelihood(params) - likelihood(params | {"ewa_delta": 1 - 1e-7})) / 1e-7
    assert likelihood.with_gradient(params)[1]["ewa_delta"] == pytest.approx(difference, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "mass", "value"),
    [
        ("stahl-haruvy2002", "epsilon", 0),
        ("cournot+inertia", "delta_inertia", 0),
        ("cournot+ewa", "delta_ewa", 1),
        ("cournot|ewa", "share1", 0),
    ],
)
def test_at_an_extreme_mass_the_slope_is_that_on_leaving_it(name, mass, value):
    params = {n: {"beta0": 1, "nu1": 0.01}.get(n, x) for n, x in values_for(name).items()} | {mass: value}
    likelihood, step = rl.model(name).likelihood(named("groups").data), 1e-6 * (1 - 2 * value)
    once, twice = (likelihood(params | {mass: value + k * step}) - likelihood(params) for k in (1, 2))
    assert likelihood.with_gradient(params)[1][mass] == pytest.approx((4 * once - twice) / (2 * step), rel=1e-4)


def test_the_slope_in_a_mean_weight_is_infinite_at_zero():
    likelihood, params = rl.model().likelihood(named("ragged").data), values_for("stahl-haruvy2002", nu2=0)
    sign = np.sign(likelihood(params | {"nu2": 1e-12}) - likelihood(params))
    assert likelihood.with_gradient(params)[1]["nu2"] == sign * np.inf


@pytest.mark.parametrize("sharp", [False, True])
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", [EVERYTHING, "stahl2001", "stahl-haruvy2002", "cournot", "replicator", "ewa"])
def test_the_curvature_comes_with_the_same_gradient(name, level, sharp):
    likelihood = rl.model(name, level=level).likelihood(named("ragged").data)
    values = likelihood.vector({n: SHARP.get(n, x) if sharp else x for n, x in values_for(name).items()})
    loglik, gradient, roots = likelihood.information(values)
    expected, information = likelihood.gradient(values), roots.T @ roots
    assert loglik == pytest.approx(expected[0], rel=1e-13)
    # The slopes of rules that are written in NumPy are forward differences, which hold 6 or 7 digits.
    assert_allclose(gradient, expected[1], rtol=1e-6 if "ewa" in name else 1e-9, atol=1e-9)
    assert np.linalg.eigvalsh(information).min() > -1e-12 * information.max()


def test_the_information_is_fishers():
    data, params = named("ragged").data, values_for("cournot")
    public = rl.model("cournot").likelihood(data)
    p = public.predict(params).to_numpy()
    slopes = [(public.predict(params | {name: x + 1e-8}).to_numpy() - p) / 1e-8 for name, x in params.items()]
    chosen = public.streams.counts.sum(axis=1, keepdims=True)
    expected = [[np.nansum(chosen * a * b / p) for a in slopes] for b in slopes]
    roots = public.information(public.vector(params))[2]
    assert_allclose(roots.T @ roots, expected, rtol=1e-4)
