import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose
from reference.games import paid, sides

import rulelearning as rl
from rulelearning.core.errors import DataError
from rulelearning.data.feedback import cut
from rulelearning.games.game import Game
from rulelearning.games.io.files import games_toml, read_games
from rulelearning.games.payoffs import contest_tables

GOLDEN = json.loads((Path(__file__).parents[1] / "data" / "golden_games.json").read_text())["groups"]
PUBLIC_GOOD = {"actions": range(21), "players": 4, "payoff": "20 - own + 0.4 * total"}
GUESS = {"actions": range(101), "closest_to": "2/3 * mean", "prize": 1}
PAYOFFS = [
    "20 - own + 0.4 * total",
    "own * (max(9 - total, 0, own - 4) - 1)",
    "own / mean if total > 0 and own / total < 0.7 else 1 / n",
    "sqrt(abs(others)) - exp(own / 4) + log(n + own ** 2) + (not 1 < total <= 6 or own == 2) + total // 3 % 2",
    "2 * minimum - own",
    "log(maximum - own + 1)",
]
TARGETS = ["2/3 * mean", "4/3 * mean", "5 - mean", "total / 2", "abs(mean - 2)", "1.5"]
TARGETS += ["2/3 * median", "median", "minimum + 1", "maximum / 2"]
SMALL = [{"payoff": text} for text in PAYOFFS] + [{"closest_to": text, "prize": 6} for text in TARGETS]


def experiment(choices, game, **options):
    rows = [(t, i, i // game["players"], x) for t, row in enumerate(choices) for i, x in enumerate(row)]
    frame = pd.DataFrame(rows, columns=["period", "subject", "group", "action"])
    return frame, rl.read(frame, Game(**game), **options)


@pytest.mark.parametrize("players", [2, 3, 4, 5])
@pytest.mark.parametrize("rule", SMALL, ids=lambda rule: next(iter(rule.values()))[:20])
def test_every_kind_against_enumeration(rule, players):
    table = {"actions": [-1, 0, 1, 2, 3, 4, 5], "players": players, **rule}
    side, literal = Game(**table).side(), sides(table, rescale=False)[None]
    assert_allclose(side.payoffs_against(literal.counts), literal.U.T, atol=1e-12)
    assert_allclose(side.matrix, literal.unanimous, atol=1e-12)
    assert_allclose([side.low, side.high], [0, 6] if "prize" in rule else [literal.low, literal.high], atol=1e-12)
    assert_allclose(side.cooperative, literal.cooperative)

    rng = np.random.default_rng(players)
    q = np.array([rng.dirichlet(np.ones(7)), np.eye(7)[2], 0.1 + 0.3 * np.eye(7)[4], [0, 0.5, 0, 0, 0, 0.5, 0]])
    assert_allclose(side.payoffs(q), [literal.payoff(row) for row in q], atol=1e-11)
    assert_allclose(side.rescaled().payoffs(q), 100 * (side.payoffs(q) - side.low) / (side.high - side.low), atol=1e-9)
    assert side.linear == (players == 2 or rule.get("payoff") == PAYOFFS[0])
    dq = np.stack([rng.dirichlet(np.ones(7), 4), np.eye(7)[[0, 3, 6, 1]]]) - q
    exact = [[literal.payoff(a + 1e-20j * b).imag * 1e20 for a, b in zip(q, rows, strict=True)] for rows in dq]
    assert_allclose(side.payoffs_derivative(q, dq), exact, atol=1e-10)


@pytest.mark.parametrize("case", GOLDEN["cases"])
def test_golden_values(case):
    side = Game(**case["game"]).side()
    assert_allclose(
        side.payoffs(np.full(len(side.actions), 1 / len(side.actions))), case["against_uniform"], atol=1e-12
    )
    _, data = experiment(case["choices"], case["game"])
    for name, loglik in case["loglik"].items():
        model = rl.model(name, level="individual", rescale=False)
        values = {key: GOLDEN["params"][key] for key in model.parameters.index if key in GOLDEN["params"]}
        assert model.likelihood(data)(values) == pytest.approx(loglik, abs=1e-9)


@pytest.mark.parametrize("level", ["population", "individual"])
@pytest.mark.parametrize("case", [1, 2])
def test_rule_learning_against_the_reference(case, level):
    game, choices = GOLDEN["cases"][case]["game"], [row.copy() for row in GOLDEN["cases"][case]["choices"]]
    choices[1][0] = None
    frame, data = experiment(choices, game)
    values = {"nu1": 0.09, "nu2": 0.02, "nu3": 0.01, "theta": 0.6, "sigma": 0.8, "delta_herd": 0.2, "epsilon": 0.1}
    values |= {"beta0": 0.9, "beta1": 0.02, "tau": 0.4}
    literal = reference.loglik(frame, {"1": game}, "stahl-haruvy2002", values, level=level)
    assert rl.model("stahl-haruvy2002", level=level).likelihood(data)(values) == pytest.approx(literal, abs=1e-8)


def test_a_large_sum_is_exact():
    from scipy.stats import binom

    side = Game(actions=range(101), players=101, payoff="(total >= 3000) - own / 1000").side()
    own, q = np.arange(101), 0.7 * np.eye(101)[0] + 0.3 * np.eye(101)[100]
    assert_allclose(side.payoffs(q), binom.sf(np.ceil((3000 - own) / 100) - 1, 100, 0.3) - own / 1000, atol=1e-12)


@pytest.mark.parametrize(
    ("players", "target"), [(5, "2/3 * mean"), (8, "2/3 * mean"), (8, "0.7 * median"), (30, "mean")]
)
def test_a_sampled_contest_is_within_its_bound(players, target):
    table = GUESS | {"players": players, "closest_to": target}
    side, rng = Game(**table).side(), np.random.default_rng(players)
    assert "quasi-random" in side.notes[0]
    for q in (np.full(101, 1 / 101), *rng.dirichlet(np.full(101, 0.05), 3)):
        counts = rng.multinomial(players - 1, q, 50_000)
        assert_allclose(side.payoffs(q), side.payoffs_against(counts).mean(axis=0), atol=0.02)
    others = np.repeat(np.arange(101), counts[0]).tolist()
    assert_allclose(side.payoffs_against(counts[0]), [paid(table, own, others) for own in range(101)])


@pytest.mark.parametrize("target", TARGETS[:6])
def test_spans_find_the_same_winners_as_neighbours_do(target, monkeypatch):
    table, rng = GUESS | {"actions": range(25), "players": 9, "closest_to": target}, np.random.default_rng(0)
    q, dq = rng.dirichlet(np.full(25, 0.2), (2, 8))
    side = Game(**table).side()
    found = [side.payoffs(q), side.payoffs_derivative(q, dq - q)]
    assert len(contest_tables.spans(side.kind._rules, 25)) or target != "2/3 * mean"
    monkeypatch.setattr(contest_tables, "spans", lambda *_: np.empty((0, 0), np.int32))
    assert_allclose(found, [side.payoffs(q), side.payoffs_derivative(q, dq - q)], atol=1e-11)


def test_a_sampled_contest_has_nearly_the_exact_derivative(monkeypatch):
    side, rng = Game(**GUESS | {"actions": range(31), "players": 5}).side(), np.random.default_rng(0)
    q = np.vstack([rng.dirichlet(np.full(31, 0.3), 5), np.eye(31)[9]])
    dq = rng.dirichlet(np.full(31, 0.1), 6) - q
    exact = side.payoffs_derivative(q, dq)
    monkeypatch.setattr("rulelearning.games.payoffs.contest.MOST_PROFILES", 0)
    assert 0 < np.linalg.norm(side.payoffs_derivative(q, dq) - exact) < 0.1 * np.linalg.norm(exact)


def test_decimal_steps_are_spelt_and_compared_as_typed():
    game = Game(actions={"from": 0, "to": 0.4, "step": 0.1}, players=2, payoff="(total == 0.3) – Own^2 × 0")
    assert game.actions == ("0", "0.1", "0.2", "0.3", "0.4")
    assert_allclose(game.payoffs, np.eye(5, k=1)[:, ::-1])
    assert Game(actions=[2, 0, 1], players=3, payoff="-own^2 + 1", nash=[0, 1, 0]).to_dict()["nash"] == [1, 0, 0]


def test_formulas_are_written_and_read_back(tmp_path):
    games = {"good": Game(**PUBLIC_GOOD, nearest=True), "guess": Game(**GUESS, players=3)}
    games["rescaled"] = games["good"].rescaled()
    (tmp_path / "games.txt").write_text(games_toml(games))
    for name, game in read_games(tmp_path / "games.txt").items():
        assert game.to_dict() == games[name].to_dict()
        assert_allclose(game.payoffs, games[name].payoffs, atol=1e-12)


def test_the_digest_tells_formulas_apart_by_their_payoffs():
    def digest(**rule):
        return experiment([[0, 1, 2]], {"actions": range(5), "players": 3, **rule})[1].digest

    assert digest(payoff="total - 2 * own") == digest(payoff="others - own") != digest(payoff="total - own")
    assert digest(closest_to="mean / 2", prize=1) != digest(closest_to="mean", prize=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"payoff": "import os"}, "cannot be read"),
        ({"payoff": "__import__('math').pi"}, "not arithmetic"),
        ({"payoff": "own.real"}, "not arithmetic"),
        ({"payoff": "own if 1 else [x for x in own]"}, "not arithmetic"),
        ({"payoff": "'a' * 9"}, "not arithmetic"),
        ({"payoff": "0,4 * total"}, "numbers such as 0.4"),
        ({"payoff": "2 own"}, r"each product with \*"),
        ({"payoff": "log(own, total)"}, "not arithmetic"),
        ({"payoff": "max(own)"}, "not arithmetic"),
        ({"payoff": "9**9**9"}, "is inf"),
        ({"payoff": "9" * 400}, "too large a number"),
        ({"payoff": "-" * 900 + "own"}, "too many terms|cannot be read"),
        ({"payoff": "own + " * 200 + "1"}, "1,000 characters"),
        ({"payoff": "own - totl"}, 'Did you mean "total"'),
        ({"payoff": "own / (total - 7)"}, "is nan where own = 0, total = 7"),
        ({"payoff": "1 if log(own - 1) > 0 else 0"}, "is nan where own = 0"),
        ({"payoff": "mean - minimum"}, "either the sums"),
        ({"payoff": "median"}, "odd number"),
        ({"payoff": "3"}, "every payoff is 3"),
        ({"payoff": 3}, "quotation marks"),
        ({"payoff": "2 * min - own"}, 'mean "minimum"'),
        ({"payoff": "sum - own"}, 'mean "total"'),
        ({"payoff": None, "payoffs": "own"}, "a formula as payoff"),
        ({"payoff": None, "closest_to": "mean"}, "and a prize"),
        ({"payoff": None, "closest_to": "own", "prize": 1}, 'unknown name "own"'),
        ({"payoff": None, "closest_to": "mean", "prize": -1}, "prize = -1"),
        ({"payoff": None, "payoffs": np.eye(21), "statistic": "mean"}, "takes a formula"),
        ({"players": None}, "size of a group"),
        ({"players": 250, "actions": range(101)}, "25,000 for players × actions"),
        ({"actions": [0, 1, 3]}, "not evenly spaced"),
        ({"actions": ["low", "high"]}, "two or more numbers"),
        ({"actions": [0, 1, 1.0]}, "listed twice"),
        ({"actions": {"from": 0, "to": 10, "step": 3}}, "step that divides"),
        ({"actions": {"from": 0, "to": 10, "step": 0}}, "step that divides"),
        ({"actions": {"from": 0, "until": 10}}, 'unknown key "until"'),
        ({"actions": {"from": 0, "to": 1e15}}, "limit is 256"),
        ({"actions": range(10**12)}, "limit is 256"),
        ({"nearest": "yes"}, "true or false"),
    ],
)
def test_bad_formulas(changes, message):
    with pytest.raises(DataError, match=message):
        Game(**PUBLIC_GOOD | changes)


def test_a_choice_between_actions_is_refused_unless_the_game_takes_the_nearest():
    game, choices = PUBLIC_GOOD | {"actions": {"from": 0, "to": 20, "step": 5}}, [["2,5", 7.5, 13, 20]]
    with pytest.raises(DataError, match=r'"2,5" is not in game 1 .* add nearest = true'):
        experiment(choices, game)
    frame, data = experiment(choices, game | {"nearest": True})
    assert data.action.tolist() == [0, 2, 3, 4]
    assert data.reading.warnings == ("In game 1, 3 choices moved to the nearest action.",)
    assert "not checked" in rl.read(frame.assign(payoff=34.7), data.games).reading.notes[-1]
    for outside in (20.5, -1, "1,500", "x"):
        with pytest.raises(DataError, match=f'"{outside}" is not in game 1'):
            experiment([[1, 2, 3, outside]], game | {"nearest": True})


def test_groups_of_two_sizes_need_a_game_each():
    frame = pd.DataFrame({"period": 1, "subject": range(6), "group": [*"aabbbb"], "action": [9, 3, 0, 20, 20, 80]})
    with pytest.raises(DataError, match=r"has 2 members, .* 4 players\. .* a game for each"):
        rl.read(frame, Game(**GUESS, players=4))
    games = {"a": GUESS | {"players": 2}, "b": GUESS | {"players": 4}}
    streams = cut(rl.read(frame.assign(game=frame.group), games, feedback="group"), "individual", None)
    assert_allclose((streams.earned * streams.counts).sum(axis=1), [0, 100, 0, 50, 50, 0])


def seen_by_first(rule, choices):
    _, data = experiment([choices], {"actions": range(5), "players": len(choices), **rule}, feedback="statistic")
    streams = cut(data, "individual", False)
    return data.sides[0], streams.shown[0], streams.earned[0]


def test_statistic_feedback_shows_the_others_mean_and_tells_a_sum_s_payoffs():
    _, p, u = seen_by_first({"payoff": "own * total"}, [4, 0, 1, 4])
    assert_allclose(p, [0, 1 / 3, 2 / 3, 0, 0])
    assert_allclose(u, [0, 6, 14, 24, 36])
    side, p, u = seen_by_first({"closest_to": "mean / 2", "prize": 1}, [4, 0, 1, 4])
    assert_allclose(p, [0, 1 / 3, 2 / 3, 0, 0])
    assert_allclose(u, side.payoffs(p))


def test_statistic_feedback_shows_an_order_statistic_with_oneself_included():
    _, p, u = seen_by_first({"payoff": "2 * minimum - own"}, [1, 3, 4])
    assert_allclose([p, u], [[0, 1, 0, 0, 0], [0, 1, 0, -1, -2]])
    assert_allclose(seen_by_first({"closest_to": "median", "prize": 1}, [4, 0, 1, 4])[1], [0, 0, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("payoff", "choices", "known"),
    [("total", [1, None, 2], False), ("total", [None, 1, 2], True), ("minimum", [None, 1, 2], False)],
)
def test_a_statistic_is_unknown_without_the_choices_behind_it(payoff, choices, known):
    _, p, u = seen_by_first({"payoff": payoff}, choices)
    assert np.isfinite([p, u]).tolist() == [[known] * 5] * 2


def test_statistic_feedback_needs_a_statistic_and_groups():
    frame = pd.DataFrame({"period": 1, "subject": range(8), "action": 1})
    for game, message in [(Game(np.eye(2), [0, 1]), "is a matrix"), (Game(**PUBLIC_GOOD), "which 4 subjects")]:
        with pytest.raises(DataError, match=message):
            cut(rl.read(frame, game, feedback="statistic"), "individual", True)


@pytest.mark.parametrize("feedback", ["group", "statistic"])
@pytest.mark.parametrize("game", [case["game"] for case in GOLDEN["cases"]][::2])
def test_simulated_groups_are_read_back_and_pass_the_payoff_check(game, feedback):
    design = rl.Design([["g"]], games={"g": Game(**game)}, periods=5, subjects=12, feedback=feedback)
    data = rl.model("cournot").simulate(design, {"nu1": 0.05, "theta": 0.5}, seed=0, jobs=1)
    frame = data.to_frame().astype({"action": int})
    frame["payoff"] = frame.groupby(["period", "group"], observed=True).action.transform(
        lambda group: [paid(game, own, group.drop(i).tolist()) for i, own in group.items()]
    )
    again = rl.read(frame, data.games, feedback=feedback)
    assert again.digest == data.digest
    assert "payoff agrees with the game in 60 rows" in again.reading.notes[-1]
    frame.loc[7, "payoff"] += 5
    with pytest.raises(DataError, match="1 such row"):
        rl.read(frame, data.games, feedback=feedback)
