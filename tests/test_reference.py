"""The reference is the truth for other tests, so it is held here to figures that came from elsewhere."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose
from reference.models import evidence

DATA = Path(__file__).parent / "data"
GOLDEN = json.loads((DATA / "golden.json").read_text())
GAMES = reference.paper_games()
SMALL = {"top": 2, "ratio": 5, "size": 3, "thetas": 3}
EVERYTHING = (
    "stahl-haruvy2002+random-choice+imitation+random-beliefs+reciprocity+cooperation+tit-for-tat+equilibrium"
    "+constant+ewa+self-tuning-ewa+reinforcement+weighted-fictitious-play+inertia"
)
PARAMS = {name: value for row in GOLDEN for name, value in row["params"].items()} | {
    "delta_" + rule.replace("-", "_"): 0.02 for rule in EVERYTHING.split("+")[1:]
}


def choices(name):
    return pd.read_csv((reference.PAPERS if name == "table3.csv" else DATA) / name)


def history(*subjects, **columns):
    """One string of actions per subject, with a dot for a missing choice."""
    rows = [
        {"period": t, "subject": i, "action": None if action == "." else action}
        for i, actions in enumerate(subjects)
        for t, action in enumerate(actions)
    ]
    return pd.DataFrame(rows).assign(**columns)


def matrix(payoffs, **more):
    return {"actions": list("ABCDE"[: len(payoffs)]), "payoffs": payoffs, **more}


def golden_id(row):
    return f"{row['model']}-{row['data']}-{row['level']}"


@pytest.mark.parametrize("row", GOLDEN, ids=golden_id)
def test_golden_values(row):
    arguments = choices(row["data"]), GAMES, row["model"], row["params"]
    options = {"level": row["level"], "rescale": row["rescale"]}
    assert reference.loglik(*arguments, **options) == pytest.approx(row["loglik"], abs=1e-9, rel=0)
    if "first_predictions" in row:
        first = reference.predictions(*arguments, **options)[0][:3]
        assert_allclose(first, row["first_predictions"], atol=1e-9, rtol=0)


@pytest.mark.parametrize("row", [row for row in GOLDEN if "gradient" in row], ids=golden_id)
def test_golden_gradients(row):
    f = reference.likelihood(choices(row["data"]), GAMES, row["model"], level=row["level"])
    for name, slope in row["gradient"].items():
        up, down = (f(row["params"] | {name: row["params"][name] + step}) for step in (1e-7, -1e-7))
        assert (up - down) / 2e-7 == pytest.approx(slope, rel=1e-4), name


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("ewa(first=zeros)", [0.5, 0.8411309, 0.5709466]),
        ("self-tuning-ewa(first=zeros)", [0.5, 0.8807971, 0.5]),
    ],
)
def test_worked_ewa_examples(model, expected):
    params = {"ewa_lambda": 1, "ewa_phi": 0.8, "ewa_kappa": 0.375, "ewa_delta": 0.5, "ewa_n0": 1}
    params["self_tuning_lambda"] = 1
    games = {"g": matrix([[4, 0], [3, 3]])}
    found = reference.predictions(history("AAB", "ABB"), games, model, params, level="individual", rescale=False)
    assert_allclose(found[0][:, 0], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("game", "prior"),
    [
        (GAMES["16"], [0.5, 0.5, 0]),
        (GAMES["9"], [0.6747, 0.2651, 0.0602]),
        (GAMES["12"], [0.3656, 0.1335, 0.5009]),
        (matrix([[1, 0], [1, 1]]), [0.5, 0.5]),
        (matrix([[0.1 + 0.2, 0], [0.3, 1]]), [0.5, 0.5]),
        (matrix([[1, 0], [0, 1]], nash=[0.2, 0.8]), [0.2, 0.8]),
        (
            matrix([[66] * 4, [170, 10, 170, 10], [156, 156, 56, 56], [260, 100, 160, 0]]),
            [0.05, 0.05, 0.3, 0.6],
        ),
    ],
)
def test_nash_priors(game, prior):
    assert_allclose(reference.sides(game)[None].equilibrium, prior, atol=5e-5)


def test_each_role_has_its_side_of_a_mixed_equilibrium():
    roles = reference.sides({"roles": {"row": matrix([[3, 0], [0, 1]]), "column": matrix([[0, 1], [2, 0]])}})
    assert_allclose(roles["row"].equilibrium, [1 / 3, 2 / 3])
    assert_allclose(roles["column"].equilibrium, [1 / 4, 3 / 4])


@pytest.mark.parametrize(
    ("game", "regions"),
    [
        (GAMES["16"], [0.625, 0.375, 0]),
        (GAMES["13"], [0.5556, 0.125, 0.3194]),
        (matrix([[4, 0], [3, 3]]), [0.25, 0.75]),
        (matrix([[1, 0, 0], [1, 0, 0], [0, 1, 0]]), [0.25, 0.25, 0.5]),
    ],
)
def test_best_reply_regions(game, regions):
    assert_allclose(reference.sides(game)[None].regions, regions, atol=5e-5)


@pytest.mark.parametrize(
    ("model", "n_rules"),
    [("stahl2001", 16808), ("stahl-haruvy2002", 2411), ("nash-learning", 8), ("cournot-learning", 50)],
)
def test_numbers_of_rules(model, n_rules):
    [table] = reference.propensities(history("AB"), {"16": GAMES["16"]}, model, PARAMS, level="population")
    assert list(table.groupby("t").size()) == [n_rules, n_rules]
    assert_allclose(table.groupby("t").phi.sum(), 1)


def test_an_action_that_nobody_chose_for_500_periods_is_exact():
    [stream] = reference.streams(history("A" * 500), {"g": matrix([[1, 0], [0, 1]])}, level="population")
    rule = evidence({"nu0": np.array([0.001]), "theta": np.array([0.9])}, np.zeros(1))
    rule.start(stream[0].side)
    for period in stream:
        rule.update(period)
    [[a], [b]] = rule.play()
    assert b - a == pytest.approx(0.001 * (np.log(0.5) + 500 * np.log(0.1)), abs=1e-12)


def test_forgotten_reinforcement_does_not_underflow():
    params = {"reinforcement_strength": 1, "reinforcement_forgetting": 0.9, "reinforcement_spill": 0}
    f = [
        reference.loglik(
            history("A" * 500 + last),
            {"g": matrix([[1, 0], [0, 1]])},
            "reinforcement",
            params,
            level="population",
        )
        for last in ".B"
    ]
    assert f[1] - f[0] == pytest.approx(np.log(25) + 500 * np.log(0.1) - np.log(100 / 0.9), abs=1e-9)


def test_fictitious_play_counts_only_periods_that_were_seen():
    games = {"g": matrix([[1, 0], [0, 1]])}
    found = reference.predictions(history("AAAA", "A.AB"), games, "fictitious-play", {"nu1": 0.01}, level="individual")
    beliefs = np.array([1 / 2, 3 / 4, 3 / 4, 5 / 6])
    assert_allclose(found[0][:, 0], 1 / (1 + np.exp(1 - 2 * beliefs)))


@pytest.mark.parametrize("level", ["population", "individual"])
def test_an_absent_row_is_a_missing_choice(level):
    frame = choices("simulated_3x3.csv").query("session == 1 and subject <= 4")
    gaps = np.arange(len(frame)) % 5 == 0
    absent, missing = (
        reference.loglik(table, GAMES, EVERYTHING, PARAMS, level=level, grid=SMALL)
        for table in (frame[~gaps], frame.assign(action=frame.action.mask(gaps)))
    )
    assert absent == missing


def test_payoffs_come_from_those_met_and_forecasts_from_those_shown():
    frame = history("A", "B", "A", ".", "A", "A", partner=[1, 0, 3, 2, 5, 4], group=[0, 0, 0, 0, 1, 1])
    games = {"g": matrix([[1, 2], [3, 4]])}
    for feedback, p in {"session": [0.75, 0.25], "group": [0.5, 0.5], "partner": [0, 1]}.items():
        found = reference.streams(frame, games, level="individual", rescale=False, feedback=feedback)
        assert_allclose(found[0][0].p, p)
        assert_allclose(found[0][0].u, [2, 4])
        assert found[2][0].u is None


@pytest.mark.parametrize("when", ["session", "run"])
def test_reciprocity_sits_out_the_last_period(when):
    frame = history("ABCA", run=[1, 1, 2, 2], game="16")
    model = f"uniform+reciprocity(omit_last={when})"
    [found] = reference.predictions(frame, GAMES, model, PARAMS | {"delta_reciprocity": 0.4}, level="population")
    assert_allclose(found[:, 1], [0.6, 0.6 if when == "session" else 1 / 3, 0.6, 1 / 3])


@pytest.mark.parametrize("level", ["population", "individual"])
def test_a_two_player_minimum_game_is_a_matrix_game(level):
    frame = history("ABC.CA", "CBABCC", run=[1, 1, 1, 2, 2, 2] * 2)
    order = matrix([[7, -99, 99], [5, 8, 99], [1, 6, 9]], players=2, statistic="minimum")
    plain = matrix([[7, 7, 7], [5, 8, 8], [1, 6, 9]])
    params = PARAMS | {"delta_random_beliefs": 0}
    a, b = (reference.loglik(frame, {"g": g}, EVERYTHING, params, level=level, grid=SMALL) for g in (order, plain))
    assert a == pytest.approx(b, abs=1e-10)


def test_minimum_effort_against_beliefs_and_against_choices():
    game = matrix([[70, 70], [60, 80]], players=4, statistic="minimum")
    side = reference.sides(game, rescale=False)[None]
    assert_allclose(side.payoff(np.array([0.5, 0.5])), [70, 60 + 20 / 8])
    assert_allclose(side.nash_evidence, [70, 70])
    found = reference.streams(history("AB", "BB", "BB", "B."), {"g": game}, level="individual", rescale=False)
    assert_allclose([found[0][0].u, found[1][0].u], [[70, 80], [70, 60]])
    assert found[0][1].u is None


@pytest.mark.parametrize("model", [EVERYTHING, "stahl2001"])
def test_two_like_populations_give_twice_the_symmetric_likelihood(model):
    # Every equilibrium of this game is symmetric, as is its best cell.
    game = matrix([[5, 1, 0], [2, 9, 1], [0, 3, 4]])
    frame = choices("table3.csv").assign(game="g")
    both = pd.concat([frame.assign(role="x"), frame.assign(role="y", subject=frame.subject + 100)])
    one = reference.loglik(frame, {"g": game}, model, PARAMS, level="population", grid=SMALL)
    two = reference.loglik(
        both, {"g": {"roles": {"x": game, "y": game}}}, model, PARAMS, level="population", grid=SMALL
    )
    assert two == pytest.approx(2 * one, abs=1e-9)
