"""Tests on a few sessions that differ from each other."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import rulelearning as rl
from rulelearning.inference.variation import spread_loglik, variation_of
from rulelearning.models.simulation import parameters_for, simulate


def unlike(name, rows, seed=0, subjects=60):
    spec, design = rl.model(name).spec, rl.Design([["16"]], periods=12, subjects=subjects, repeat=len(rows))
    empty = design.layout(np.random.default_rng(seed))
    working = np.array([parameters_for(spec, empty).unchecked(row) for row in rows])
    return simulate(spec, empty, working, seed)


def inertia(masses, **options):
    data = unlike("uniform+inertia", [{"delta_inertia": mass} for mass in masses], **options)
    return rl.model("uniform+inertia").fit(data, effort=0.1, jobs=1)


def test_the_likelihood_of_a_spread_is_that_of_the_sessions_own_estimates():
    rng = np.random.default_rng(0)
    roots, peaks = rng.normal(0, 9, (4, 7, 3)), rng.normal(0, 0.1, (4, 3))
    information = roots.transpose(0, 2, 1) @ roots
    scores = (information @ peaks[:, :, None])[:, :, 0]

    def literal(spread):
        covariance = np.kron(np.ones((4, 4)), np.eye(3))
        for k, own in enumerate(information):
            covariance[3 * k : 3 * k + 3, 3 * k : 3 * k + 3] += np.linalg.inv(own) + spread**2 * np.eye(3)
        return multivariate_normal(cov=covariance).logpdf(peaks.ravel())

    for spread in 0.01, 0.1, 0.25:
        ours = spread_loglik(scores, information, spread) - spread_loglik(scores, information, 0)
        assert ours == pytest.approx(literal(spread) - literal(0))


def test_simulated_sessions_differ_as_much_as_the_real_ones():
    masses = [0.3, 0.4, 0.5, 0.6, 0.7]
    variation = variation_of(inertia(masses, subjects=200), [])
    drawn = [variation.space.parameters.named(row) for row in variation.draw(np.random.default_rng(0), 2000)]
    assert np.mean([row["delta_inertia"] for row in drawn]) == pytest.approx(0.5, abs=0.03)
    assert np.std([row["delta_inertia"] for row in drawn]) == pytest.approx(np.std(masses, ddof=1), rel=0.2)


def test_unlike_sessions_do_not_pass_for_an_effect():
    """The masses average 0.5 with a standard error of 0.07, so 0.45 is not to be rejected."""
    test = inertia([0.3, 0.4, 0.5, 0.6, 0.7], subjects=200).test({"delta_inertia": 0.45}, jobs=1)
    assert test.chi2_p_value < 0.001
    assert test.chi2_fails == "the sessions differ from each other"
    assert 0.25 < test.p_value < 0.7
    assert "differ as much as the data's" in str(test)


def test_alike_sessions_keep_their_power():
    test = inertia([0.5] * 5).test({"delta_inertia": 0.45}, bootstrap=39, jobs=1)
    assert (test.p_value, test.chi2_fails) == (1 / 40, None)


@pytest.mark.parametrize("masses", [[0.5], [0.3, 0.7] * 5])
def test_one_session_and_enough_to_cluster_by_are_simulated_alike(masses):
    assert inertia(masses).test({"delta_inertia": 0.45}, bootstrap=0, jobs=1).spread == 0


@pytest.mark.parametrize(
    ("fix", "common", "varying"),
    [
        ({"delta_inertia": 0}, [], {"nu1", "theta"}),
        ({"theta": 1}, [], {"nu1", "delta_inertia"}),
        ({"theta": 0.5}, [], {"nu1", "theta", "delta_inertia"}),
        ({"theta": 0.5}, ["theta"], {"nu1", "delta_inertia"}),
    ],
)
def test_values_on_a_bound_and_those_fixed_in_both_models_do_not_vary(fix, common, varying):
    data = unlike("cournot+inertia", [{"nu1": nu, "theta": 0.5, "delta_inertia": 0.2} for nu in (0.03, 0.08, 0.2)])
    variation = variation_of(rl.model("cournot+inertia").fit(data, fix=fix, effort=0.1, jobs=1), common)
    drawn = [variation.space.parameters.named(row) for row in variation.draw(np.random.default_rng(0), 9)]
    assert {name for name in drawn[0] if len({row[name] for row in drawn}) > 1} == varying
    assert all(drawn[0][name] == value for name, value in fix.items() if name not in varying)
