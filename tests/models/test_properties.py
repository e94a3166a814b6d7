"""What must change nothing."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models.cases import EVERYTHING, LEVELS, Lab, lab, named, simulated, table, values_for

import rulelearning as rl

NAMES = [EVERYTHING, "stahl2001", "replicator"]
BASE = lab([(4, [("16", 5), ("9", 4)]), (3, [("12", 4), ("12", 2)])])


def same(name, level, changed, base=BASE):
    (a, a_slopes), (b, b_slopes) = (
        rl.model(name, level=level).likelihood(one.data).with_gradient(values_for(name)) for one in (base, changed)
    )
    assert b == pytest.approx(a, abs=1e-10, rel=0)
    assert b_slopes == pytest.approx(a_slopes, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", NAMES)
def test_relabelling_and_reordering_actions(name, level):
    order, labels = [2, 0, 1], {"A": "z", "B": "y", "C": "x"}
    games = {
        key: table(np.array(game["payoffs"])[np.ix_(order, order)].tolist(), "xzy") for key, game in BASE.games.items()
    }
    same(name, level, Lab(BASE.frame.assign(action=BASE.frame.action.map(labels)), games))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", NAMES)
def test_reordering_rows_subjects_and_sessions(name, level):
    frame = BASE.frame.assign(subject=9 - BASE.frame.subject, session=9 - BASE.frame.session)
    same(name, level, Lab(frame.sample(frac=1, random_state=0), BASE.games))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", NAMES)
def test_shifting_and_stretching_each_games_payoffs(name, level):
    games = {
        key: table((0.037 * int(key) * np.array(game["payoffs"]) - 5).tolist()) for key, game in BASE.games.items()
    }
    same(name, level, Lab(BASE.frame, games))


@pytest.mark.parametrize("name", NAMES)
def test_absent_rows_are_missing_choices(name):
    last = BASE.frame.groupby(["session", "run", "period"]).subject.transform("max") == BASE.frame.subject
    same(name, "individual", Lab(BASE.frame[BASE.frame.action.notna() | last], BASE.games))


def test_sessions_add_up():
    data, params = named("ragged").data, values_for(EVERYTHING)
    whole, *parts = (
        rl.model(EVERYTHING).likelihood(data.take(np.array(sessions)))(params)
        for sessions in ([0, 1, 2, 1], [0], [1], [2], [1])
    )
    assert whole == pytest.approx(sum(parts), abs=1e-10, rel=0)


@pytest.mark.parametrize("name", ["stahl-haruvy2002+ewa", "stahl2001|ewa"])
def test_the_number_of_threads(name):
    data, params = simulated("uniform", {}), values_for(name)
    alone, shared = (rl.model(name).likelihood(data, jobs=jobs) for jobs in (1, 3))
    assert shared.with_gradient(params) == alone.with_gradient(params)


def test_calls_from_several_threads_at_once():
    name = "cournot-learning+ewa+tit-for-tat"
    likelihood = rl.model(name).likelihood(named("ragged").data, jobs=1)
    points = [values_for(name, ewa_phi=x, theta=x, threshold=x) for x in np.linspace(0.1, 0.9, 12)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(likelihood.with_gradient, points)) == list(map(likelihood.with_gradient, points))


@pytest.mark.parametrize(
    ("name", "lab", "level"),
    [
        ("stahl-haruvy2002+reciprocity", "ragged", "population"),
        ("stahl-haruvy2002", "groups-shown-all", "population"),
        ("stahl-haruvy2002", "groups", "individual"),
        ("cournot", "pairs", "individual"),
        ("cournot+inertia", "ragged", "individual"),
        ("2*cournot", "ragged", "individual"),
    ],
)
def test_the_level_follows_the_data_and_the_model(name, lab, level):
    assert rl.model(name).likelihood(named(lab).data).level == level
