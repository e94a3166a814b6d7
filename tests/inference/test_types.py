"""Latent types: shares, posteriors, their order and their bootstrap."""

import numpy as np
import pytest
from models.cases import simulated
from numpy.testing import assert_allclose

import rulelearning as rl

MODEL = rl.model("2*uniform+inertia")
TRUTH = {"type1.delta_inertia": 0.1, "type2.delta_inertia": 0.85, "share1": 0.3}
DATA = simulated(MODEL, TRUTH, [["16"]], periods=25, subjects=60, repeat=12)


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(DATA, effort=0.2, jobs=1)


def test_two_separate_types_are_recovered_with_the_larger_first(fit):
    assert_allclose(fit.params, [0.85, 0.1, 0.7], atol=0.05)  # Three standard errors of the share.
    assert_allclose(fit.shares, [fit.params["share1"], 1 - fit.params["share1"]])
    assert_allclose(MODEL.fit(DATA, effort=0.2, seed=5, jobs=1).params, fit.params, atol=1e-3)


def test_posteriors_follow_bayes(fit):
    posterior = fit.posterior()
    frame = DATA.to_frame()
    for (session, subject), own in list(frame.groupby(["session", "subject"]))[::90]:
        repeats, masses = own.action.to_numpy()[1:] == own.action.to_numpy()[:-1], fit.params.to_numpy()[:2]
        joint = fit.shares * np.prod((1 - masses) / 3 + masses * repeats[:, None], axis=0)
        assert_allclose(posterior.loc[int(session), int(subject)], joint / joint.sum(), atol=1e-12)
    assert_allclose(posterior.mean(), fit.shares, atol=1e-4)


@pytest.mark.parametrize("kind", ["sessions", "parametric"])
def test_the_bootstrap_does_not_swap_types(kind):
    data = simulated(MODEL, TRUTH | {"share1": 0.5}, [["16"]], periods=25, subjects=4, repeat=8, seed=2)
    fit = MODEL.fit(data, effort=0.2, jobs=1)
    draws = fit.bootstrap(16, kind=kind, jobs=1).draws
    assert draws["share1"].min() < 0.5 < draws["share1"].max()
    assert (draws["type1.delta_inertia"] - fit.params["type1.delta_inertia"]).abs().max() < 0.2


def test_unlike_models_keep_the_order_of_their_names():
    model = rl.model("cournot|uniform+inertia")
    truth = {"type1.nu1": 0.2, "type1.theta": 0.5, "type2.delta_inertia": 0.8, "share1": 0.25}
    fit = model.fit(simulated(model, truth, periods=12, subjects=250), effort=0.2, jobs=1)
    assert fit.params.to_dict() == pytest.approx(truth, rel=0.3)
    assert list(fit.propensities().columns) == ["type1.evidence", "type2.tremble", "type2.inertia"]


def test_a_fixed_value_pins_its_type():
    fit = MODEL.fit(DATA, fix={"type1.delta_inertia": 0}, effort=0.2, jobs=1)
    assert fit.params["share1"] < 0.5 < fit.params["type2.delta_inertia"]


def test_a_type_that_nobody_is_has_no_estimates():
    data = simulated("uniform+inertia", {"delta_inertia": 0.9}, [["16"]], periods=30)
    fit = rl.model("cournot|uniform+inertia").fit(data, effort=0.2, jobs=1)
    assert list(fit.shares) == [0, 1]
    assert set(fit.no_effect) == {"type1.nu1", "type1.theta"}
