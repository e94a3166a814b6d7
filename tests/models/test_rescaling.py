"""Games that differ only in their stakes: the fit asks which scale is meant, unless the design settles it."""

import numpy as np
import pytest

import rulelearning as rl

LOW = np.array([[4, 0], [3, 3]])
GAMES = {"low": rl.Game(LOW), "high": rl.Game(10 * LOW)}
DESIGN = rl.Design([["low"], ["high"]], GAMES, periods=6, subjects=6)
TRUTH = {"nu1": 0.1, "theta": 0.5}


@pytest.fixture(scope="module")
def data():
    return rl.model("cournot", rescale="experiment").simulate(DESIGN, TRUTH)


def test_every_call_asks(data):
    model = rl.model("cournot")
    for call in (model.fit, model.fit_each, model.likelihood, rl.compare, rl.write_report):
        with pytest.raises(rl.DataError, match="differ only in the level or the size"):
            call(data)
    with pytest.raises(rl.DataError, match="differ only"):
        model.simulate(DESIGN, TRUTH)


def test_one_map_is_the_payoffs_as_given_times_a_constant(data, tmp_path):
    together = rl.model("cournot", rescale="experiment")
    assert together.likelihood(data)(TRUTH) == pytest.approx(
        rl.model("cournot", rescale=False).likelihood(data)(TRUTH | {"nu1": 0.1 * 100 / 40})
    )
    together.fit(data, effort=0.1, jobs=1).save(tmp_path / "fit.json")
    assert rl.load(tmp_path / "fit.json", data).model.rescale == "experiment"


def test_the_papers_design_and_data_simulated_game_by_game_need_no_answer():
    design = rl.papers.design("stahl-haruvy2002")
    for data in (
        rl.model("cournot").simulate(design, TRUTH),
        rl.model("cournot", rescale="game").simulate(DESIGN, TRUTH),
    ):
        assert rl.model("cournot").likelihood(data)(TRUTH) == rl.model("cournot", rescale=True).likelihood(data)(TRUTH)
