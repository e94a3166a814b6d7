"""At the corners of the bounds the likelihood stays exact, and no slope is NaN."""

import numpy as np
import pytest
import reference
from models.cases import EVERYTHING, GRIDS, LEVELS, MODELS, history, named, table, values_for

import rulelearning as rl

TOP = {"nu0": 5, "nu1": 5, "nu2": 5, "nu3": 5}
BARE = {"delta_herd": 0, "epsilon": 0}
CORNERS = {
    "narrow": {"sigma": 0.1},
    "wide": {"sigma": 10},
    "sharp": TOP | BARE | {"sigma": 0.1},
    "flat": dict.fromkeys(TOP, 0) | {"sigma": 0.1, "theta": 0},
    "last-period": TOP | BARE | {"sigma": 0.1, "theta": 1},
    "almost-last-period": TOP | BARE | {"sigma": 0.1, "theta": 0.999},
    "no-memory": {"beta0": 0, "beta1": 1, "tau": 0},
    "largest-gain": BARE | {"beta0": 0.5, "beta1": 1, "tau": 1, "sigma": 0.1},
    "all-herd": {"delta_herd": 1, "epsilon": 0},
    "all-tremble": {"delta_herd": 0, "epsilon": 1},
    "tiny-masses": TOP | {"delta_herd": 1e-6, "epsilon": 1e-6, "sigma": 0.1},
}


def exact(lab, name, changes, level="population", rescale=True):
    params = {own: changes.get(own, value) for own, value in values_for(name).items()}
    likelihood = rl.model(name, level=level, rescale=rescale).likelihood(lab.data)
    loglik, slopes = likelihood.with_gradient(params)
    expected = lab.reference(reference.loglik, name, params, level, rescale=rescale)
    assert [likelihood(params), loglik] == pytest.approx([expected] * 2, abs=1e-9, rel=1e-12), params
    assert not np.isnan(list(slopes.values())).any(), (params, slopes)
    return loglik


@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.parametrize("name", GRIDS)
def test_corners_of_the_grid_models(name, corner):
    assert np.isfinite(exact(named("ragged"), name, CORNERS[corner]))


@pytest.mark.parametrize("corner", ["sharp", "last-period", "almost-last-period", "largest-gain"])
@pytest.mark.parametrize("lab", ["pairs", "two-roles-paired"])
@pytest.mark.parametrize("name", GRIDS[:2])
def test_corners_where_one_partner_is_seen(name, lab, corner):
    assert np.isfinite(exact(named(lab), name, CORNERS[corner], "individual"))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("stahl2001", CORNERS["almost-last-period"]),
        ("stahl2001", {"nu0": 0.001, "theta": 0.95, "sigma": 0.1, "beta0": 0.999, "beta1": 1000}),
        ("stahl-haruvy2002", TOP | BARE | {"beta0": 1, "beta1": 1}),
        ("stahl-haruvy2002", {"beta0": 1, "beta1": 1, "theta": 0.999}),
        ("stahl-haruvy2002", CORNERS["all-herd"] | {"theta": 0.999, "sigma": 0.1, "beta0": 1, "beta1": 1}),
        ("replicator", {"beta0": 1, "beta1": 1}),
        ("ewa", {"ewa_lambda": 10, "ewa_phi": 1, "ewa_kappa": 1}),
        ("self-tuning-ewa", {"self_tuning_lambda": 10}),
        ("weighted-fictitious-play", {"belief_lambda": 10, "belief_discount": 1}),
        ("reinforcement", {"reinforcement_forgetting": 0.8, "reinforcement_spill": 0}),
    ],
)
def test_a_first_switch_after_hundreds_of_periods(name, changes):
    assert np.isfinite(exact(history("A" * 300 + "BA", "A" * 301 + "C"), name, changes))


@pytest.mark.parametrize("name", ["stahl2001", EVERYTHING, "cournot", "nash", "ewa", "replicator"])
def test_large_payoffs_as_given(name):
    game = table((1e5 * np.array([[20, 0, 60], [0, 60, 0], [10, 25, 25]]) - 3e6).tolist())
    small = dict.fromkeys(["beta1", "ewa_lambda", "self_tuning_lambda", "belief_lambda"], 1e-5)
    assert np.isfinite(exact(history("ABCCAB", "BBACAA", game=game), name, small, rescale=False))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "name",
    [
        *MODELS[2:],
        "stahl-haruvy2002+reciprocity+tit-for-tat",
        "replicator+imitation+ewa",
        "cournot+reinforcement+inertia",
    ],
)
def test_random_corners(name, level):
    rng, bounds = np.random.default_rng(0), rl.model(name).parameters
    for _ in range(4):
        corner = {own: rng.choice([low, high]) for own, (low, high, _) in bounds.iterrows()}
        masses = [own for own in corner if own.startswith(("delta_", "epsilon"))]
        corner |= {own: corner[own] / len(masses) for own in masses}
        exact(named("groups"), name, corner, level)


def test_a_choice_of_no_chance_gives_minus_infinity():
    assert exact(history("AB", "AA"), "uniform+inertia", {"delta_inertia": 1}, "individual") == -np.inf
