"""Tests on sessions that differ from each other."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import rulelearning as rl
from rulelearning.inference.testing import prepare
from rulelearning.inference.variation import spread_loglik, spreads_of
from rulelearning.models.simulation import parameters_for, simulate


def unlike(name, rows, seed=0, subjects=60):
    spec, design = rl.model(name).spec, rl.Design([["16"]], periods=12, subjects=subjects, repeat=len(rows))
    empty = design.layout(np.random.default_rng(seed))
    working = np.array([parameters_for(spec, empty).unchecked(row) for row in rows])
    return simulate(spec, empty, working, seed)


def inertia(masses, **options):
    data = unlike("uniform+inertia", [{"delta_inertia": mass} for mass in masses], **options)
    return rl.model("uniform+inertia").fit(data, effort=0.1, jobs=1)


def test_the_likelihood_of_spreads_is_that_of_the_sessions_own_estimates():
    rng = np.random.default_rng(0)
    roots, peaks = rng.normal(0, 9, (4, 7, 3)), rng.normal(0, 0.1, (4, 3))
    information = roots.transpose(0, 2, 1) @ roots
    scores = (information @ peaks[:, :, None])[:, :, 0]

    def literal(spreads):
        covariance = np.kron(np.ones((4, 4)), np.eye(3))
        for k, own in enumerate(information):
            covariance[3 * k : 3 * k + 3, 3 * k : 3 * k + 3] += np.linalg.inv(own) + np.diag(spreads**2)
        return multivariate_normal(cov=covariance).logpdf(peaks.ravel())

    for spreads in np.array([[0.01, 0.1, 0.25], [0, 0.2, 0]]):
        ours = spread_loglik(scores, information, spreads) - spread_loglik(scores, information, np.zeros(3))
        assert ours == pytest.approx(literal(spreads) - literal(np.zeros(3)))


def test_each_parameter_has_its_own_spread():
    thetas = [0.3, 0.4, 0.5, 0.6, 0.7]
    fit = rl.model("cournot").fit(unlike("cournot", [{"nu1": 0.08, "theta": x} for x in thetas], subjects=2000))
    spreads = spreads_of(fit, ["nu1", "theta"])
    assert spreads["theta"] == pytest.approx(np.std(thetas, ddof=1), rel=0.25)
    assert spreads["nu1"] < 0.005


def test_unlike_sessions_do_not_pass_for_an_effect():
    """The masses average 0.5 with a standard error of 0.07, so 0.45 is not to be rejected."""
    test = inertia([0.3, 0.4, 0.5, 0.6, 0.7], subjects=200).test({"delta_inertia": 0.45}, bootstrap=39, jobs=1)
    assert test.chi2_p_value < 0.001
    assert test.chi2_fails == "the sessions may differ in delta_inertia"
    assert 0.25 < test.p_value < 0.7
    assert "Their sessions differ in delta_inertia" in " ".join(str(test).split())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("null", [{"nu1": 0.3}, {"nu1": 0.02}, {"theta": 0.05}])
def test_the_misfit_of_a_false_null_does_not_pass_for_unlike_sessions(null, seed):
    model, design = rl.model("cournot"), rl.Design([["16"], ["13"], ["19"]], periods=10, subjects=30)
    fit = model.fit(model.simulate(design, {"nu1": 0.08, "theta": 0.6}, seed=seed), effort=0.1, jobs=1)
    assert fit.test(null, bootstrap=19, jobs=1).p_value == 1 / 20


def test_a_bound_that_is_never_reached_changes_nothing():
    def spread(high):
        class Reply(rl.LogitRule):
            parameters = {"precision": rl.Parameter(0, high, likely=(0, 0.3))}

            def logits(self, state, game, params):
                return params["precision"] * game.payoffs(game.other.uniform)

        return high * spreads_of(rl.model(Reply).fit(data, effort=0.1, jobs=1), ["precision"])["precision"]

    data = unlike("cournot", [{"nu1": nu, "theta": 0} for nu in (0.04, 0.06, 0.1, 0.14)])
    assert spread(1000) == pytest.approx(spread(1), rel=0.01)
    assert 0.02 < spread(1) < 0.06


@pytest.mark.parametrize(
    ("masses", "null", "expected"),
    [
        ([0.5], 0.45, ()),
        ([0.5] * 10, 0.45, ()),
        ([0.3, 0.7] * 5, 0.45, ("delta_inertia",)),
        ([0.3, 0.7] * 5, 0, ()),
    ],
)
def test_many_sessions_must_be_seen_to_differ_in_a_tested_value(masses, null, expected):
    assert inertia(masses).test({"delta_inertia": null}, bootstrap=0, jobs=1).unlike == expected


@pytest.mark.parametrize(
    ("fix", "common", "varying"),
    [
        ({"delta_inertia": 0}, {}, {"nu1", "theta"}),
        ({"theta": 1}, {}, {"nu1", "delta_inertia"}),
        ({"theta": 0.5}, {}, {"nu1", "theta", "delta_inertia"}),
        ({"theta": 0.5}, {"nu1": 0.08}, {"theta", "delta_inertia"}),
    ],
)
def test_values_on_a_bound_and_those_fixed_in_both_models_do_not_vary(fix, common, varying):
    rows = [(0.03, 0.5, 0.1), (0.08, 0.9, 0.5), (0.2, 0.2, 0.3)]
    model, names = rl.model("cournot+inertia"), ("nu1", "theta", "delta_inertia")
    data = unlike("cournot+inertia", [dict(zip(names, row, strict=True)) for row in rows], subjects=200)
    null, full = (model.fit(data, fix=held, effort=0.1, jobs=1) for held in (fix | common, common))
    variation = prepare(null, full, 0)[1].generator.variation
    drawn = [variation.space.parameters.named(row) for row in variation.draw(np.random.default_rng(0), 9)]
    assert {name for name in names if len({row[name] for row in drawn}) > 1} == set(variation.names) == varying
    assert all(drawn[0][name] == value for name, value in (fix | common).items() if name not in varying)
