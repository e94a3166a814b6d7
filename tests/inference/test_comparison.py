"""Comparing models, in sample and out of it."""

from dataclasses import replace

import numpy as np
import pytest
from models.cases import Lab, history, named, simulated, values_for
from numpy.testing import assert_allclose

import rulelearning as rl
from rulelearning.inference import comparison

QUICK = {"effort": 0.2, "jobs": 1}
DATA = simulated("cournot", values_for("cournot"), [["16", "13"]], repeat=5)


def test_held_out_sessions_are_scored_by_fits_of_the_others():
    table = rl.compare(DATA, ["uniform", "cournot"], **QUICK)
    model, scores = rl.model("cournot"), []
    for session in range(5):
        trained = model.fit(DATA.take(np.delete(np.arange(5), session)), **QUICK)
        scores.append(model.likelihood(DATA.take(np.array([session])))(trained.params))
    fit, losses = model.fit(DATA, **QUICK), -96 * np.log(3) - np.array(scores)
    assert list(table.index) == ["cournot", "uniform"]
    assert_allclose(table.loc["cournot", ["loglik", "n_parameters", "aic", "bic"]], [fit.loglik, 2, fit.aic, fit.bic])
    assert_allclose(table.held_out, [sum(scores), -480 * np.log(3)])
    assert_allclose(table.held_out_diff, [0, losses.sum()])
    assert_allclose(table.held_out_se, [0, 5**0.5 * losses.std(ddof=1)])
    assert table.attrs["held_out"] == "whole sessions, in 5 folds"


@pytest.mark.parametrize("name", ["cournot", "cournot|uniform+inertia"])
def test_with_few_sessions_the_last_third_is_held_out(name):
    data, model = DATA.take(np.arange(2)), rl.model(name)
    frame = data.to_frame()
    late = frame.groupby(["session", "subject"]).cumcount() >= 8
    early = rl.read(frame[~late], games=data.games)
    params = model.fit(early, **QUICK).params.fillna(0.5)
    table = rl.compare(data, [name], **QUICK)
    assert table.held_out[name] == pytest.approx(
        model.likelihood(data)(params) - model.likelihood(early)(params), abs=1e-2
    )
    assert "last third" in table.attrs["held_out"]


@pytest.mark.parametrize("lab", ["pairs", "unnamed-partners", "ragged"])
def test_held_out_choices_never_reach_a_fit(lab, monkeypatch):
    fitted, fit = [], comparison.fit
    monkeypatch.setattr(comparison, "fit", lambda *args, **options: fitted.append(fit(*args, **options)) or fitted[-1])
    data = named(lab).data
    periods = data.n_periods[np.repeat(np.arange(data.n_sessions), np.diff(data.slot_starts))]
    time = np.concatenate([np.repeat(np.arange(t), n) for t, n in zip(data.n_periods, data.n_subjects, strict=True)])
    late = time >= periods - periods // 3
    changes = {name: getattr(data, name) for name in ("action", "partner_action") if getattr(data, name) is not None}
    other = replace(data, **{name: np.where(late, np.minimum(own, 0), own) for name, own in changes.items()})
    for one in data, other:
        rl.compare(one, ["cournot+inertia"], **QUICK)
    whole, trained, other_whole, other_trained = fitted
    assert whole.loglik != other_whole.loglik
    assert (trained.loglik, trained.sample.digest) == (other_trained.loglik, other_trained.sample.digest)


def test_all_models_are_at_one_level():
    table = rl.compare(DATA, ["cournot", "uniform+inertia"], hold_out="none", **QUICK)
    assert table.attrs["level"] == "individual"
    assert table.loglik["cournot"] == pytest.approx(rl.model("cournot", level="individual").fit(DATA, **QUICK).loglik)
    assert "held_out" not in table
    assert table.bic.is_monotonic_increasing


def test_the_standard_set_also_takes_counts():
    lab = history("AABAAB", "ABAACA", "CAAAAA")
    table = rl.compare(lab.data, effort=0.05, jobs=1)
    assert {"uniform+inertia", "ewa", "stahl-haruvy2002"} < set(table.index)
    assert table.held_out_se.isna().all()
    counts = lab.frame.groupby(["period", "action"]).size().reset_index(name="count")
    assert rl.compare(Lab(counts, lab.games).data, ["ewa", "cournot"], **QUICK).attrs["level"] == "population"


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        (["ewa", "EWA"], {}, "each only once"),
        (
            [rl.model("ewa", level="individual"), rl.model("nash", level="population")],
            {},
            "differ in their level",
        ),
        ([rl.model("ewa", rescale=False), "nash"], {}, "differ in their level or rescaling"),
        (["nash"], {"hold_out": "subjects"}, 'Cannot hold out "subjects"'),
        (["nash"], {"hold_out": "sessions"}, "too few sessions"),
    ],
)
def test_refusals(models, options, words):
    with pytest.raises(ValueError, match=words):
        rl.compare(rl.example(), models, **QUICK | options)


def test_a_fit_in_place_of_a_model_or_of_values_gets_the_way_out():
    fit = rl.model("cournot").fit(DATA, **QUICK)
    with pytest.raises(rl.ModelError, match=r"^A Fit was given.*fit\.model_name"):
        rl.compare(DATA, [fit, "uniform"])
    with pytest.raises(rl.ModelError, match=r"^The parameters are of type Fit.*fit\.params"):
        rl.model("cournot").simulate(DATA.design, fit)
