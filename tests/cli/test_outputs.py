"""What -o and `save` write, and what they leave alone."""

import errno
import json
import math
import os
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import rulelearning as rl
from rulelearning.estimation.optimize.multistart import Search

FIT = "fit demo/choices.csv -m cournot --effort 0.1 --jobs 1"
SIMULATE = "simulate design.toml -m cournot --params params.json"
WRITERS = {
    "fit": f"{FIT} -o out.json",
    "fits": f"{FIT} --by session -o out.json",
    "bootstrap": f"{FIT} --bootstrap 2 -o out.json",
    "table": f"{FIT} -o out.csv",
    "fits table": f"{FIT} --by session -o out.csv",
    "bootstrap table": f"{FIT} --bootstrap 2 -o out.csv",
    "test table": "test demo/choices.csv -m cournot --null theta=1 --bootstrap 0 --effort 0.1 --jobs 1 -o out.csv",
    "comparison table": "compare demo/choices.csv -m uniform -m nash --effort 0.1 --jobs 1 -o out.csv",
    "simulation": f"{SIMULATE} -o out.csv",
    "report": "report demo/choices.csv -m uniform --jobs 1 -o out.html",
}
MAY_REPLACE = {
    "fit": {"fit", "fits"},
    "fits": {"fit", "fits"},
    "bootstrap": {"fit", "fits", "bootstrap"},
    "table": {"table", "fits table"},
    "fits table": {"table", "fits table"},
    "bootstrap table": {"table", "fits table", "bootstrap table"},
    "test table": {"test table"},
    "comparison table": {"comparison table"},
    "simulation": {"simulation"},
    "report": {"report"},
}


def test_each_output_replaces_only_what_it_can_stand_in_for(run, cournot, monkeypatch):
    files = {}
    for name, line in WRITERS.items():
        assert run(line).status == 0
        files[name] = (path := Path(line.split()[-1])).read_bytes()
        path.unlink()
    cournot.bootstrap(2, checkpoint="kept.json", jobs=1)
    rl.example().save("real.csv")
    files |= {
        "checkpoint": Path("kept.json").read_bytes(),
        "saved choices": Path("real.csv").read_bytes(),
        "lab file": Path("demo/choices.csv").read_bytes(),
        "simulation with a real row": files["simulation"] + b"9,1,16,1,1,A,lab\n",
        "two models": rl.table(cournot, cournot, format="csv").encode(),
        "parameters": Path("params.json").read_bytes(),
        "page": b"<!DOCTYPE html>\n<p>My notes</p>",
        "binary": bytes(range(256)),
    }
    for name, line in WRITERS.items():
        path = Path(line.split()[-1])
        with monkeypatch.context() as patch:
            patch.setattr(Search, "run", lambda *_: pytest.fail("The work began."))
            for other in files.keys() - MAY_REPLACE[name]:
                path.write_bytes(files[other])
                ended = run(line)
                assert (ended.status, path.read_bytes()) == (2, files[other]), (name, other)
                assert "--force" in ended.err
        for other, force in [*((other, "") for other in MAY_REPLACE[name]), ("checkpoint", "--force")]:
            path.write_bytes(files[other])
            assert run(f"{line} --seed 1 {force}").status == 0, (name, other)
            assert path.read_bytes()[:20] == files[name][:20]


def test_a_table_with_clustered_errors_is_no_bootstrap(run):
    Path("design.toml").write_text('sessions = [["16"]]\nperiods = 6\nsubjects = 4\nrepeat = 12')
    run(f"{SIMULATE} -o many.csv")
    for _ in range(2):
        assert run("fit many.csv -m cournot -o out.csv").status == 0
    assert "se" in pd.read_csv("out.csv")


def test_the_ending_decides_the_format(run, cournot):
    for name in "out.CSV", "out.json", "out":
        Path(name).touch()
        run(f"fit demo/choices.csv -m cournot -o {name}")
    assert Path("out.CSV").read_text() == rl.table(cournot, format="csv")
    assert json.loads(Path("out.json").read_text()) == json.loads(Path("out").read_text()) == cournot.to_dict()


@pytest.mark.parametrize("ending", [".tex", ".md", ".xlsx", ".dta"])
def test_a_table_replaces_its_own_kind_until_that_is_edited(run, ending):
    path, lines = (
        Path("out" + ending),
        {name: line.replace("out.csv", "out" + ending) for name, line in WRITERS.items()},
    )
    for name in "table", "fits table", "bootstrap table", "test table", "comparison table":
        path.unlink(missing_ok=True)
        assert run(lines[name]).status == 0
        assert run(f"{lines[name]} --where period=1..9").status == 0, name
        assert run(lines["table"]).status == (0 if name in MAY_REPLACE["table"] else 2), name

    if ending == ".xlsx":
        book = openpyxl.load_workbook(path)
        book["data"]["A9"] = "mine"
        book.save(path)
    elif ending == ".dta":
        with pd.read_stata(path, iterator=True) as file:
            frame, label = file.read(), file.data_label
        frame.assign(mine=1).to_stata(path, data_label=label, version=118)
    else:
        path.write_bytes(b"My words.\n" + path.read_bytes())
    edited = path.read_bytes()
    assert "holds something else" in run(lines["comparison table"]).err
    assert path.read_bytes() == edited


@pytest.mark.parametrize(("ending", "read"), [("csv", pd.read_csv), ("xlsx", pd.read_excel), ("dta", pd.read_stata)])
def test_a_test_and_a_comparison_are_read_back(run, ending, read):
    test = run(WRITERS["test table"].replace("out.csv", f"test.{ending} --json")).json
    (row,) = read(f"test.{ending}").to_dict("records")
    assert [row["null"], row["statistic"]] == [test["null"], pytest.approx(test["statistic"], rel=1e-14)]
    assert math.isnan(row["p_value"])
    assert "No p-value" in row["notes"]

    ranking = run(WRITERS["comparison table"].replace("out.csv", f"ranking.{ending} --json")).json
    frame = read(f"ranking.{ending}")
    assert list(frame["model"]) == [row["model"] for row in ranking["models"]]
    assert list(frame["held_out"]) == pytest.approx([row["held_out"] for row in ranking["models"]], rel=1e-14)
    assert all(ranking["reading"] in notes for notes in frame["notes"])


def test_format_decides_what_is_printed(run, cournot):
    for format in "markdown", "csv", "latex", "html":
        assert run(f"fit demo/choices.csv -m cournot --format {format}").out == rl.table(cournot, format=format)
    for name in "fits table", "test table", "comparison table":
        assert run(WRITERS[name].replace("-o out.csv", "--format latex")).out.startswith(r"\begin{table}")
    assert "Give one" in run(f"{FIT} --format csv --json").err
    assert "End the name with .csv, .tex" in run(WRITERS["test table"].replace("out.csv", "out.json")).err
    assert "this command uses" in run("compare demo/choices.csv -o demo/choices.csv --force").err


@pytest.mark.parametrize(("denied", "existing"), [("xb", False), ("r+b", True)])
def test_a_denied_place_is_tried_once_by_opening_it(run, monkeypatch, denied, existing):
    """Windows' permissions do not show in `os.access`, and a spreadsheet locks the file that it has open."""
    tries, real_open = [], Path.open

    def open_unless_denied(path, mode="r", *args, **kwargs):
        if mode == denied:
            tries.append(path)
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(path, mode, *args, **kwargs)

    if existing:
        Path("out.json").touch()
    before = os.listdir()
    monkeypatch.setattr(Path, "open", open_unless_denied)
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    monkeypatch.setattr(Search, "run", lambda *_: pytest.fail("The work began."))
    assert "Cannot write out.json: Permission denied" in run(f"{FIT} -o out.json").err
    assert (len(tries), os.listdir()) == (1, before)


def test_the_library_loses_no_file_either(cournot):
    data, bootstrap = rl.example(), cournot.bootstrap(2, checkpoint="kept.json", jobs=1)
    simulated = rl.model("uniform").simulate(rl.Design.load("design.toml"), {})
    Path("lab.csv").write_text("Round;Seat;Move\n1;1;A\n")
    for result, path in [(cournot, "boot.json"), (bootstrap, "boot.json"), (simulated, "real.csv"), (data, "real.csv")]:
        result.save(path)
        result.save(path)
    for result, path, words in [
        (cournot, "boot.json", "holds a bootstrap"),
        (cournot, "kept.json", "holds a checkpoint"),
        (bootstrap, "kept.json", "holds a checkpoint"),
        (cournot, "params.json", "holds something else"),
        (simulated, "real.csv", "holds real choices"),
        (rl.read("real.csv", data.games, where={"period": 1}), "real.csv", "holds real choices"),
        (data, "lab.csv", "holds something else"),
        (data, "boot.json", "End the name with .csv"),
        (cournot, "real.csv", "End the name with .json"),
    ]:
        before = Path(path).read_bytes()
        with pytest.raises(rl.DataError, match=words):
            result.save(path)
        assert Path(path).read_bytes() == before
