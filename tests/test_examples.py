"""The papers' analyses run from start to end on a user's data."""

import runpy
import sys
from pathlib import Path

import pytest

import rulelearning as rl

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(script, sessions, bootstrap):
        design = rl.Design([["16", "13"]], periods=2, subjects=3, repeat=sessions)
        rl.model().simulate(design, rl.papers.estimates("stahl-haruvy2002")).save(tmp_path / "choices.csv")
        (tmp_path / "games.toml").write_text(rl.papers.builtin.GAMES.read_text())
        words = [tmp_path / "choices.csv", "--effort", 0.02, "--bootstrap", bootstrap]
        monkeypatch.setattr(sys, "argv", [script, *map(str, words)])
        return runpy.run_path(str(EXAMPLES / script)), capsys.readouterr().out

    return run


def test_the_2001_analysis(run):
    names, printed = run("stahl2001.py", 2, 0)
    assert all(f"Result {number}" in printed for number in range(1, 6))
    assert "SIMULATED" not in printed
    nested = names["table"].loc["Table 2: nu1 = 0"]
    assert list(nested.index) == ["1", "2"]
    assert (nested["statistic"] >= 0).all()


def test_the_2002_analysis(run):
    names, printed = run("stahl_haruvy2002.py", 1, 2)
    assert list(names["plays"]["16", "(0.23, 0, 0)"]) == [0.699, 0.151, 0.151]
    assert "Table 5" in printed
    assert names["table"]["p-value"].between(1 / 3, 1).all()
    assert len(names["table"]) == 12
