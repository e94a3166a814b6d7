"""The engine gives the reference's log-likelihood, predictions and propensities."""

import numpy as np
import pandas as pd
import pytest
import reference
from models import own_rules
from models.cases import (
    ADDED,
    EVERYTHING,
    GRIDS,
    LABS,
    LEVELS,
    MODELS,
    Lab,
    history,
    named,
    table,
    values_for,
)
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import rulelearning as rl

OTHER_GRID = {"top": 2.0, "ratio": 2.5, "size": 4, "thetas": 9}


def agree(lab, name, level, params=None, *, model=None, literal=None, rescale=True, grid=None):
    model = model or rl.model(name, level=level, rescale=rescale, grid=grid and rl.Grid(**grid))
    params = params or values_for(model)
    arguments, options = (name, params | (literal or {}), level), {"rescale": rescale, "grid": grid}
    found = model.likelihood(lab.data)(params)
    assert found == pytest.approx(lab.reference(reference.loglik, *arguments, **options), abs=1e-9, rel=0)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("lab", ["ragged", "two-roles", "order"])
@pytest.mark.parametrize("name", MODELS)
def test_every_model(name, lab, level):
    agree(named(lab), name, level)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("base", ["cournot-learning", "replicator", "cournot"])
@pytest.mark.parametrize("rule", ADDED)
def test_every_added_rule(rule, base, level):
    agree(named("ragged"), f"{base}+{rule}", level)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("lab", LABS)
def test_all_rules_together_under_every_kind_of_feedback(lab, level):
    # Both sides only estimate the curved best-reply regions of order statistics.
    agree(named(lab), EVERYTHING.replace("+random-beliefs", "") if "order" in lab else EVERYTHING, level)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "name",
    [
        "stahl-haruvy2002+reciprocity(own_tau=true)",
        "stahl-haruvy2002+reciprocity(omit_last=session)",
        "cournot-learning+reciprocity(own_tau=true,omit_last=run)",
        "replicator+reciprocity(own_tau=true)",
        "uniform+reciprocity(omit_last=run)",
        "ewa(first=zeros)",
        "self-tuning-ewa(first=zeros)+inertia",
        "reinforcement(reference=-20)",
        "nash-learning+reinforcement(reference=0)+ewa(first=zeros)",
    ],
)
def test_options(name, level):
    agree(named("ragged"), name, level)


@pytest.mark.parametrize("rule", ["ewa", "self-tuning-ewa"])
def test_estimated_first_attractions(rule):
    starts = {2: 12.0, 3: -7.0, 4: 3.0, 5: 20.0}
    params = values_for(rule) | {f"{rule.replace('-', '_')}_start_{j}": x for j, x in starts.items()}
    literal = {f"ewa_start_{j}": x for j, x in starts.items()}
    agree(named("ragged"), f"{rule}(first=estimated)", "individual", params, literal=literal)


@pytest.mark.parametrize("lab", ["ragged", "two-roles"])
def test_payoffs_as_given(lab):
    agree(named(lab), EVERYTHING, "individual", rescale=False)


@pytest.mark.parametrize("lab", ["ragged", "order"])
@pytest.mark.parametrize("name", ["stahl-haruvy2002", "stahl2001", "cournot-learning"])
def test_another_grid(name, lab):
    agree(named(lab), name, "population", grid=OTHER_GRID)


def test_another_top_and_ratio():
    agree(named("ragged"), "stahl-haruvy2002", "population", grid={"top": 1.08, "ratio": 1.5, "thetas": 4})


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("lab", ["ragged", "two-roles", "order"])
def test_own_rules(lab, level, monkeypatch):
    monkeypatch.setattr(reference.models, "RULES", own_rules.LITERAL)
    model = rl.model("cournot-learning", rules=own_rules.RULES, level=level)
    agree(named(lab), "cournot-learning+trend+regret+dreamer+pair", level, model=model)


@pytest.mark.parametrize("lab", ["ragged", "two-roles", "order"])
@pytest.mark.parametrize("name", ["cournot-learning", "cournot", "fictitious-play", "nash-learning"])
def test_own_evidence(name, lab, monkeypatch):
    """The reference's level-2 axis stands in for level 3."""
    usual = reference.rules.Evidence.evidence

    def evidence(self, k):
        side, beliefs = self.side, np.exp(self.others.log_q).T
        level3 = [side.payoff(side.other.best_reply(side.best_reply(q))) for q in beliefs]
        return np.array(level3).T if k == 2 else usual(self, k)

    monkeypatch.setattr(reference.rules.Evidence, "evidence", evidence)
    axes = reference.models.AXES if name in GRIDS else reference.models.ONE_RULE
    monkeypatch.setitem(axes, name, ["nu2", *axes[name]])
    model = rl.model(name, evidence={"level3": own_rules.level3}, level="individual")
    agree(named(lab), name, "individual", model=model, literal={"nu2": values_for(model)["nu_level3"]})


@pytest.mark.parametrize("level", LEVELS)
def test_predictions_and_their_labels(level):
    lab, params = named("ragged"), values_for(EVERYTHING)
    found = rl.model(EVERYTHING, level=level).likelihood(lab.data).predict(params)
    expected = lab.reference(reference.predictions, EVERYTHING, params, level)
    expected = np.vstack([np.pad(rows, [(0, 0), (0, 5 - rows.shape[1])]) for rows in expected])
    assert_allclose(found.fillna(0), expected, atol=1e-12, rtol=0)
    assert found.xs("stag", level="game")[["C", "D", "E"]].isna().all(axis=None)
    assert found.index.is_unique


def test_latent_types_mix_whole_subjects():
    lab, kinds, shares = named("ragged"), ["ewa", "cournot+inertia", "ewa"], np.array([0.2, 0.5, 0.3])
    model = rl.model("|".join(kinds))
    params = values_for(model, share1=0.2, share2=0.5)
    counts = [np.array([p.n for p in s], object) for s in reference.streams(lab.frame, lab.games, level="individual")]
    each = []
    for k, kind in enumerate(kinds, 1):
        own = {name.removeprefix(f"type{k}."): x for name, x in params.items()}
        each.append(lab.reference(reference.predictions, kind, own, "individual"))
    total, predicted = 0, []
    for subject, chosen in enumerate(counts):
        past = np.log(shares)
        for t, n in enumerate(chosen):
            rows = np.array([predictions[subject][t] for predictions in each])
            predicted.append(np.exp(past - logsumexp(past)) @ rows[:, 0])
            past = past + np.log(rows[:, : len(n)]) @ np.array(n, float)
        total += logsumexp(past)
    likelihood = model.likelihood(lab.data)
    assert likelihood(params) == pytest.approx(total, abs=1e-9, rel=0)
    assert_allclose(likelihood.predict(params)["A"], predicted, atol=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        "stahl-haruvy2002+reciprocity(omit_last=run)+ewa",
        "nash-learning",
        "cournot+inertia",
        "replicator+constant",
    ],
)
def test_propensities_and_the_dominant_mode(name):
    lab, params = named("groups"), values_for(name)
    likelihood = rl.model(name, level="population").likelihood(lab.data)
    [expected] = lab.reference(reference.propensities, name, params, "population")
    families = likelihood.propensities(params)
    summed = expected.pivot_table("phi", "t", "family", "sum")
    assert_allclose(families[summed.columns], summed, atol=1e-12)

    rules, axes = likelihood.propensities(params, "rule"), [n for n in expected.columns[3:] if n in params]
    ours = rules.xs((2, 2), level=("run", "period")).astype({"family": str})
    order = ["family", *axes, "phi"]
    ours, theirs = (t.round(dict.fromkeys(axes, 9)).sort_values(order) for t in (ours, expected.query("t == 5")))
    assert_allclose(ours[order[1:]], theirs[order[1:]], atol=1e-12)
    if axes:
        evidence = expected.query("family == 'evidence'")
        top = evidence[evidence.phi >= evidence.groupby("t").phi.transform("max") / 2]
        modes = [np.average(rows[axes], axis=0, weights=rows.phi) for _, rows in top.groupby("t")]
        assert_allclose(likelihood.dominant_mode(params)[axes], modes, atol=1e-12)


def test_kinds_split_the_grid_by_its_largest_weight():
    data, params = rl.example(), values_for("stahl2001")
    expected = reference.propensities(
        data.to_frame(), reference.paper_games(), "stahl2001", params, level="population"
    )[0]
    weights = expected[["nu0", "nu1", "nu2", "nu3"]]
    ties = weights.eq(weights.nu1, axis=0).sum(axis=1)
    level1 = (expected.phi / ties).where((weights.nu1 == weights.max(axis=1)) & (weights.nu1 > 0), 0)
    kinds = rl.model("stahl2001").likelihood(data).propensities(params, "kind")
    assert_allclose(kinds["level-1 evidence"], level1.groupby(expected.t).sum(), atol=1e-12)
    assert_allclose(kinds.sum(axis=1), 1, atol=1e-12)


def test_propensities_of_one_session_are_those_among_all():
    likelihood, params = rl.model().likelihood(named("ragged").data), values_for("stahl-haruvy2002")
    whole = likelihood.propensities(params).xs(2, drop_level=False)
    pd.testing.assert_frame_equal(likelihood.propensities(params, session="2"), whole)
    with pytest.raises(rl.DataError, match='no session "9"'):
        likelihood.dominant_mode(params, session="9")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", [EVERYTHING, "stahl2001", "fictitious-play"])
def test_a_two_player_minimum_game_is_a_matrix_game(name, level):
    order = table([[7, -99, 99], [5, 8, 99], [1, 6, 9]], players=2, statistic="minimum")
    plain = table([[7, 7, 7], [5, 8, 8], [1, 6, 9]])
    a, b = (
        rl.model(name, level=level).likelihood(history("ABC.CA", "CBABCC", game=game).data)(values_for(name))
        for game in (order, plain)
    )
    assert a == pytest.approx(b, abs=1e-9, rel=0)


@pytest.mark.parametrize("name", [EVERYTHING, "stahl2001", "fictitious-play"])
def test_two_like_populations_give_twice_the_symmetric_likelihood(name):
    game = table([[20, 0, 60], [0, 60, 0], [10, 25, 25]], nash=[0.5, 0.5, 0], cooperative="B")
    one = history("ABC.CA", "CBABCC", "AABBCA", game=game)
    frame = pd.concat([one.frame.assign(role="x"), one.frame.assign(role="y", subject=one.frame.subject + 9)])
    two = Lab(frame, {"g": {"roles": {"x": game, "y": game}}})
    a, b = (rl.model(name, level="population").likelihood(lab.data)(values_for(name)) for lab in (one, two))
    assert b == pytest.approx(2 * a, abs=1e-9, rel=0)
