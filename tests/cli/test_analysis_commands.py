"""The commands give what the library gives."""

import json
from pathlib import Path

import pandas as pd
import pytest

import rulelearning as rl
from rulelearning.core.records import plain
from rulelearning.models.catalogue import BASES, RULES

FIT = "fit demo/choices.csv -m cournot"


def test_the_first_two_commands_fit_the_papers_table(run):
    assert "rulelearning fit new/choices.csv" in run("example new").out
    fit = run("fit new/choices.csv --json").json
    assert (fit["model"], fit["n_choices"]) == ("stahl-haruvy2002", 300)
    assert fit["loglik"] > -144.22


def test_fit_prints_and_saves_the_librarys_result(run, cournot):
    ended = run(f"{FIT} -o fit.json")
    assert str(cournot) in ended.out
    assert "whole session's choices" in ended.out
    assert rl.load("fit.json").to_dict() == cournot.to_dict()


def test_json_stands_alone_even_if_a_rule_prints(run):
    ended = run(f"{FIT}+chatty --rules rules.py --json")
    assert ended.json["model"] == "cournot+chatty"
    assert "playing" in ended.err
    assert ended.json["reading"] in ended.err


def test_options_reach_the_fit(run):
    fit = run(
        "fit demo/choices.csv -m cournot-learning --fix beta0=1,beta1=0 --fix theta=0.5 --level individual "
        "--no-rescale --grid top=2,size=3 --grid thetas=2 --effort 0.1 --seed 3 --json"
    ).json
    assert fit["fixed"] == {"beta0": 1, "beta1": 0, "theta": 0.5}
    assert fit["grid"] == {"top": 2, "ratio": 4, "size": 3, "thetas": 2}
    assert (fit["level"], fit["rescale"], fit["effort"], fit["seed"]) == ("individual", False, 0.1, 3)
    assert run(f"{FIT} --method annealing --effort 0.02 --json").json["method"] == "annealing"


def test_options_reach_the_reader(run):
    frame = pd.read_csv("demo/choices.csv").rename(columns={"action": "pick"}).assign(payoff=-1)
    for treatment in (1, 2, 3):
        frame.assign(session=treatment, treatment=treatment).to_csv(f"{treatment}.csv", index=False)
    options = "1.csv 2.csv 3.csv --column action=pick --where treatment=2,3"
    assert run(f"check {options} --json").json["n_sessions"] == 2
    assert run(f"fit {options} --games demo/games.toml -m nash").status == 2
    assert run(f"fit {options} --games demo/games.toml -m nash --column payoff= --json").json["n_choices"] == 600


def test_a_bootstrap_is_saved_with_its_fit_and_leaves_no_checkpoint(run, cournot, cache):
    record = run(f"{FIT} --bootstrap 5 --kind parametric -o fit.json --json").json
    assert record["bootstrap"] == cournot.bootstrap(5).to_dict()["bootstrap"]
    assert len(rl.load("fit.json").saved_bootstrap.draws) == 5
    assert list(cache.rglob("*.json")) == []


def test_fits_by_subject_keep_labels_from_becoming_formulas(run):
    frame = pd.read_csv("demo/choices.csv").query("subject <= 3").assign(session="=1+1")
    frame.to_csv("demo/three.csv", index=False)
    fits = rl.model("nash").fit_each(rl.read("demo/three.csv"))
    assert f"(AL) {fits.aggregate_loglik:.2f}" in run("fit demo/three.csv -m nash --by subject -o each.csv").out
    table = pd.read_csv("each.csv")
    assert set(table["session"]) == {"'=1+1"}
    assert table["loglik"].tolist() == pytest.approx(fits.to_frame()["loglik"].tolist())
    run("fit demo/three.csv -m nash --by subject -o each.json")
    assert json.loads(Path("each.json").read_text()) == fits.to_dict()


@pytest.mark.parametrize("null", ["theta=1", "uniform"])
def test_a_test_is_the_librarys(run, cournot, null):
    record = run(f"test demo/choices.csv -m cournot --null {null} --bootstrap 3 --json").json
    assert record.items() >= cournot.test(null, bootstrap=3).to_dict().items()


@pytest.mark.parametrize(
    ("options", "null", "level"),
    [
        ("-m replicator --null no-learning", "replicator with beta0=1, beta1=0", "population"),
        ("-m nash+steady --null no-steady --rules rules.py", "nash", "population"),
        ("-m nash --null uniform+steady --rules rules.py", "uniform+steady", "population"),
        ("-m nash --null uniform+inertia", "uniform+inertia", "individual"),
    ],
)
def test_nulls_by_name_at_one_level(run, options, null, level):
    record = run(f"test demo/choices.csv {options} --bootstrap 0 --json").json
    assert (record["null"], record["level"]) == (null, level)


def test_homogeneity(run):
    run("simulate design.toml -m cournot --params params.json -o two.csv")
    assert "one fit for each session" in run("test two.csv -m nash --null homogeneity --bootstrap 2").out


def test_compare_gives_own_rules_only_to_the_models_that_name_them(run):
    command = "compare demo/choices.csv -m cournot -m nash+steady --rules rules.py --hold-out none"
    record = run(f"{command} --json").json
    assert [row["model"] for row in record["models"]] == ["cournot", "nash+steady"]
    assert record["held_out"] == "nothing"


def test_compare_is_the_librarys(run):
    table = rl.compare(rl.example(), ["nash", "cournot"])
    command = "compare demo/choices.csv -m nash -m cournot"
    assert run(f"{command} --json").json["models"] == plain(table.reset_index().to_dict("records"))
    assert f"{table['held_out']['nash']:.2f}" in run(command).out


def test_a_report_holds_its_command_but_nobodys_id(run):
    pd.read_csv("demo/choices.csv").assign(worker_id="A1B2C3").to_csv("demo/ids.csv", index=False)
    options = "-m cournot -m nash --null theta=1 --bootstrap 3 --where worker_id=A1B2C3"
    assert run(f"report demo/ids.csv {options} -o page.html --json").json["report"] == "page.html"
    page = Path("page.html").read_text(encoding="utf-8")
    assert "rulelearning report demo/ids.csv -m cournot -m nash --null theta=1" in page
    assert "A1B2C3" not in page


def test_models_lists_every_name_with_the_parameters_that_a_fit_takes(run):
    record, text = run("models --rules rules.py --json").json, run("models").out
    assert {*record["rules"]} == {*RULES, "steady", "chatty"}
    assert all(name in text for name in (*BASES, *RULES))
    for name, entry in record["models"].items():
        assert list(entry["parameters"]) == list(rl.model(name).parameters.index)
    assert "type2.theta" in run("models 2*cournot").out
