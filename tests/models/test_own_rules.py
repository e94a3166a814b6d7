"""Users' rules: what they may do, and how a faulty one is named."""

from dataclasses import dataclass

import numpy as np
import pytest
from models.cases import lab, named, values_for
from models.own_rules import Trend

import rulelearning as rl

DATA = lab([(3, [("16", 8), ("13", 8)])], gaps=0).data
WEIGHT = {"weight": rl.Parameter(0, 1)}


def rule(base=rl.Rule, **members):
    steps = {"play": lambda self, state, game, params: game.uniform} if base is rl.Rule else {}
    return type("Faulty", (base,), steps | members)


def plays(function, **members):
    return rule(play=lambda self, state, game, params: function(game), **members)


def follows(update, **members):
    return rule(
        start=lambda self, game, params: {"p": game.uniform},
        play=lambda self, state, game, params: state["p"],
        update=lambda self, state, seen, game, params: update(state, seen),
        **members,
    )


def loglik(kind, data=DATA, **values):
    model = rl.model("cournot-learning", rules=[kind], level="individual")
    return model.likelihood(data).with_gradient(values_for(model) | values)[0]


def add_in_place(state, seen):
    state["p"] += seen.shares
    return state


def overwrite_what_was_seen(state, seen):
    seen.shares[...] = 1 / 3
    return state


def rebind(state, seen):
    state["p"] = seen.shares
    return state


def leans_on_the_best_of_all(state, seen):
    weight = 0.2 + 0.5 * seen.payoffs.max() / 100
    return {"p": (1 - weight) * state["p"] + weight * seen.shares}


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (type("Faulty", (rl.Rule,), {}), "needs a play method"),
        (rule(rl.LogitRule), "needs a logits method"),
        (plays(lambda game: [0.5, 0.5]), r"returned the shape \(2,\)"),
        (plays(lambda game: None), r"returned the shape \(\)"),
        (plays(lambda game: "A"), "failed in play"),
        (plays(lambda game: [game.uniform, [[1], [1, 2]]]), "failed in play"),
        (plays(lambda game: [[[1], [1, 2]]]), "failed in play"),
        (plays(lambda game: game.uniform.T), "returned the shape"),
        (plays(lambda game: [1, 1, 1]), "not a distribution"),
        (plays(lambda game: [1.5, -0.5, 0]), "not a distribution"),
        (plays(lambda game: [np.nan, 0.5, 0.5]), "not a distribution"),
        (plays(lambda game: game.uniform / game.uniform.sum()), "not a distribution"),
        (plays(lambda game: game.unifrom), "failed in play with AttributeError"),
        (plays(lambda game: game.uniform.__imul__(1)), "read-only"),
        (plays(lambda game: game.uniform, per_action=True), "per_action"),
        (rule(rl.LogitRule, logits=lambda self, state, game, params: game.uniform * np.nan), "not finite"),
        (rule(start=lambda self, game, params: 0.5), "failed in start"),
        (rule(start=lambda self, game, params: {"a": params["wieght"]}, parameters=WEIGHT), "wieght"),
        (follows(lambda state, seen: None), "failed in update"),
        (follows(lambda state, seen: {"q": seen.shares}), "the keys that start does"),
        (rule(update=lambda self, state, seen, game, params: setattr(self, "p", seen.shares)), "no state"),
        (follows(add_in_place), "read-only"),
        (follows(overwrite_what_was_seen), "read-only"),
        (follows(leans_on_the_best_of_all), "mixes up learners"),
        (follows(lambda state, seen: {"p": seen.shares[::-1]}), "mixes up learners"),
        (rule(reward=lambda self, state, seen, game, params: seen.payoffs), "one finite number per learner"),
        (rule(reward=lambda self, state, seen, game, params: seen.payoffs.mean()), "mixes up learners"),
        (rule(aspiration=lambda self, game: game.uniform), "one finite number per learner"),
        (rule(aspiration=lambda self, game: game.hihg), "failed in aspiration"),
        (rule(parameters={"weight": (0, 1)}), r"Write Parameter\(low, high\)"),
        (rule(parameters=["weight"]), "Give a mapping of names to Parameters"),
        (rule(parameters={"my weight": rl.Parameter(0, 1)}), "letters, digits and underscores"),
        (rule(omit_last="period"), 'Choose "session", "run" or None'),
        (rule(__init__=lambda self, window: None), "Pass an instance"),
    ],
)
def test_a_faulty_rule_is_named(kind, words):
    with pytest.raises(rl.ModelError, match=f'Rule "faulty".*{words}'):
        loglik(kind)


@pytest.mark.parametrize("name", ["ewa", "Cournot", "herd", "tremble", "evidence", "my rule", "a+b", "", 3])
def test_a_name_must_be_plain_and_unused(name):
    with pytest.raises(rl.ModelError, match="Give it an unused name"):
        loglik(rule(name=name))


def test_a_parameter_of_the_model_cannot_be_taken():
    with pytest.raises(rl.ModelError, match='two parameters called "theta"'):
        loglik(rule(parameters={"theta": rl.Parameter(0, 1)}))


@pytest.mark.parametrize(
    ("evidence", "words"),
    [
        (lambda game, others, own: others.sum(axis=-1, keepdims=True), "returned the shape"),
        (lambda game, others, own: others * np.nan, "not finite"),
        (lambda game, others, own: others / others.max(), "mixes up learners"),
        (lambda game, others: others, "TypeError"),
    ],
)
def test_faulty_evidence_is_named(evidence, words):
    with pytest.raises(rl.ModelError, match=f'Evidence "mine".*{words}'):
        rl.model("cournot-learning", evidence={"mine": evidence}, level="individual").likelihood(DATA)


def test_a_fault_stops_a_simulation_too():
    model = rl.model("uniform", rules=[plays(lambda game: [1, 1, 1])])
    with pytest.raises(rl.ModelError, match="not a distribution"):
        model.simulate(DATA.design, {"delta_faulty": 0.5})


@pytest.mark.parametrize("parameters", [{}, WEIGHT])
def test_assigning_into_the_state_does_not_rewrite_the_past(parameters):
    data, proper = (
        named("ragged").data,
        follows(lambda state, seen: {"p": seen.shares}, parameters=parameters),
    )
    assert loglik(follows(rebind, parameters=parameters), data) == loglik(proper, data)


def test_a_method_that_happens_to_be_called_logits():
    assert loglik(rule(logits=lambda self: None)) == loglik(rule())


def test_a_rule_may_call_its_parameter_theta():
    model = rl.model("nash", rules=[rule(parameters={"theta": rl.Parameter(0, 1)})])
    assert list(model.likelihood(DATA).dominant_mode(values_for(model)).columns) == ["nu3"]


def test_where_a_rule_is_placed():
    assert rl.model(Trend).name == "trend"
    assert rl.model("ewa|cournot", rules=[Trend]).name == "ewa+trend|cournot+trend"
    assert rl.model("trend+inertia|cournot", rules=[Trend]).name == "trend+inertia|cournot"


def test_a_dataclass_shows_its_options_in_a_name_that_reads_back():
    @dataclass
    class SlowTrend(Trend):
        window: int = 1
        note: str = ""

    made = SlowTrend(3, "a|b) c")
    name = rl.model("uniform", rules=[made]).name
    assert name == "uniform+slow-trend(window=3,note=a_b__c)"
    assert rl.model(name, rules=[made]).name == name
