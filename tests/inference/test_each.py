"""A fit for each subject or session, and the aggregation AL."""

import numpy as np
import pytest
import reference
from models.cases import history, lab

import rulelearning as rl

LAB = lab([(3, [("16", 6), ("13", 3)]), (4, [("stag", 7)])], seed=1)
QUICK = {"effort": 0.2, "jobs": 1}


@pytest.fixture(scope="module")
def fits():
    return rl.model("cournot").fit_each(LAB.data, **QUICK)


def test_each_loglik_and_al_are_the_literal_ones(fits):
    frame = fits.to_frame()
    assert list(frame.columns[:5]) == ["session", "subject", "nu1", "theta", "loglik"]
    streams = reference.streams(LAB.frame, LAB.games, level="individual")
    counts, predicted = [np.array([period.n for period in stream]) for stream in streams], []
    for i, row in frame.fillna(0.5).iterrows():
        predicted.append(LAB.reference(reference.predictions, "cournot", row.to_dict(), "individual")[i])
        assert row.loglik == pytest.approx(np.log(predicted[i][counts[i] > 0]).sum(), abs=1e-9)
    sessions = [slice(0, 3), slice(3, 7)]
    al = sum((sum(counts[own]) * np.log(np.mean(predicted[own], axis=0))).sum() for own in sessions)
    assert fits.aggregate_loglik == pytest.approx(al, abs=1e-9)
    assert fits.loglik > rl.model("cournot", level="individual").fit(LAB.data, **QUICK).loglik


def test_fits_by_session_are_those_of_the_sessions_alone():
    model = rl.model("cournot")
    fits = model.fit_each(LAB.data, "session", fix={"theta": 0.5}, **QUICK)
    alone = [model.fit(LAB.data.take(np.array([i])), fix={"theta": 0.5}, **QUICK).loglik for i in range(2)]
    assert list(fits.to_frame().loglik) == alone
    assert fits.aggregate_loglik == pytest.approx(sum(alone))


def test_the_comparison_with_the_population_model(fits):
    table = fits.against_population(jobs=1)
    pooled = rl.model("cournot").fit_each(LAB.data, "session", **QUICK).to_frame()
    assert list(table.LA) == list(pooled.loglik)
    assert list(table.k_AL) == [6, 8]
    assert list(table.AIC) == pytest.approx(list(2 * (table.AL - table.LA) - 2 * (table.k_AL - 2)))


def test_a_subject_who_never_chose_is_counted_and_left_out():
    fits = rl.model("cournot").fit_each(history("ABAA", "....", "AACA").data, **QUICK)
    assert (list(fits.to_frame().subject), fits.left_out) == ([0, 2], 1)


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (rl.model("cournot"), {"by": "group"}, 'Cannot fit by "group"'),
        (rl.model("cournot", level="population"), {}, "at the individual level"),
        (rl.model("2*cournot"), {}, "One subject has one type"),
        (rl.model("cournot"), {"fix": {"theta": 2}}, "theta is 2"),
        (rl.model("cournot"), {"method": "newton"}, 'The method is "newton"'),
    ],
)
def test_bad_options(model, options, words):
    with pytest.raises(rl.ModelError, match=words):
        model.fit_each(LAB.data, **QUICK | options)
