"""Simulate, power and recover."""

import shlex
from pathlib import Path

import pytest

import rulelearning as rl

SIMULATE = "simulate design.toml -m cournot --params params.json"
VALUES = {"nu1": 0.1, "theta": 0.6}


def follow(run, record):
    """Fit a simulation with the command that it suggests."""
    return run(shlex.join([*shlex.split(record["command"])[1:], "--effort", "0.1", "--json"])).json


@pytest.mark.parametrize("more", ["", 'feedback = "partner"', 'feedback = "group"\ngroup_size = 2'])
def test_simulated_choices_fit_straight_away(run, more):
    Path("design.toml").write_text(Path("design.toml").read_text() + more)
    expected = rl.model("cournot").simulate(rl.Design.load("design.toml"), VALUES, seed=4)
    record = run(f"{SIMULATE} --seed 4 -o out.csv --json").json
    assert (record["simulated"], record["games"]) == (True, "games.toml")
    assert follow(run, record)["data"]["digest"] == expected.digest


def test_other_games_are_never_overwritten(run):
    before = Path("demo/games.toml").read_bytes()
    record = run(f"{SIMULATE} -o demo/out.csv --json").json
    assert Path("demo/games.toml").read_bytes() == before
    assert "--games" in record["command"]
    assert follow(run, record)["n_choices"] == 48


def test_a_game_of_the_same_name_with_other_payoffs_is_not_taken(run):
    Path("mine.toml").write_text('["16"]\nactions = ["A", "B", "C"]\npayoffs = [[1, 0, 0], [0, 2, 0], [0, 0, 3]]')
    Path("design.toml").write_text('sessions = [["16"]]\nperiods = 3\nsubjects = 2\ngames = "mine.toml"')
    record = run(f"{SIMULATE} -o demo/out.csv --json").json
    assert rl.read_games(record["games"])["16"].to_dict() == rl.read_games("mine.toml")["16"].to_dict()
    assert run(f"{SIMULATE} -o mine.toml").status == 2


def test_the_games_written_do_not_hide_the_papers_from_another_design(run):
    assert "simulated" in run(f"{SIMULATE} -o out.csv").out
    Path("design.toml").write_text('sessions = [["13"]]\nperiods = 3\nsubjects = 2')
    assert run(f"{SIMULATE} -o out.csv --json").json["games"] == "games.toml"


def test_published_designs_and_estimates_go_by_name(run):
    run("simulate stahl2001 --params stahl2001:S810 -o out.csv")
    expected = rl.model("stahl2001").simulate(rl.papers.design("stahl2001"), rl.papers.estimates("stahl2001:S810"))
    assert rl.read("out.csv").digest == expected.digest


def test_a_saved_fit_brings_the_options_that_give_its_values_their_meaning(run):
    model = rl.model("cournot-learning", rescale=False, level="individual", grid=rl.Grid(size=3, thetas=2))
    fit = model.fit(rl.example(), effort=0.1, fix={"beta0": 1, "beta1": 0})
    fit.save("fit.json")
    again = follow(run, run("simulate design.toml --params fit.json -o out.csv --json").json)
    assert again["data"]["digest"] == model.simulate(rl.Design.load("design.toml"), fit.params).digest
    assert all(again[key] == fit.to_dict()[key] for key in ("model", "grid", "rescale", "level"))


def test_power_is_the_librarys(run):
    design = rl.Design.load("design.toml")
    expected = rl.power(design, "cournot", VALUES, null="theta=1", sessions=[1, 3], replicates=3, alpha=0.25)
    command = "power design.toml -m cournot --params params.json --null theta=1 --sessions 1,3"
    assert run(f"{command} --replicates 3 --alpha 0.25 --json").json == expected.to_dict()


def test_recover_pairs_each_model_with_its_parameters(run):
    command = "recover design.toml -m cournot --params params.json -m uniform --params none.json --replicates 2"
    expected = rl.model_recovery(rl.Design.load("design.toml"), {"cournot": VALUES, "uniform": {}}, replicates=2)
    assert run(f"{command} --json").json["wins"] == expected.to_dict("index")
    assert "AIC" in run(f"{command} --criterion aic").out


def test_games_on_the_command_line_replace_those_of_the_design(run):
    Path("mine.toml").write_text('[hunt]\nactions = ["S", "H"]\npayoffs = [[4, 0], [3, 2]]')
    Path("design.toml").write_text('sessions = [["hunt"]]\nperiods = 3\nsubjects = 4\ngames = "gone.toml"')
    assert run(f"{SIMULATE} --games mine.toml -o out.csv").status == 0
    assert rl.read("out.csv").games["hunt"].to_dict() == rl.read_games("mine.toml")["hunt"].to_dict()
    assert "this command uses" in run(f"{SIMULATE} --games mine.toml -o mine.toml").err
    given = "design.toml --games mine.toml -m cournot --params params.json --replicates 2 --jobs 1"
    assert run(f"power {given} --sessions 1").status == 0
    assert run(f"recover {given} -m uniform --params none.json").status == 0
