import pytest

from rulelearning.core.errors import DataError
from rulelearning.data.design import Design

LEAST = 'sessions = [["16"]]\nperiods = 3\nsubjects = 4\n'


def load(folder, text):
    (folder / "design.toml").write_text(text)
    return Design.load(folder / "design.toml")


def test_games_come_from_the_key_then_the_folder_then_the_papers(tmp_path):
    def corner(text):
        return load(tmp_path, text).layout(None).sides[0].matrix[0, 0]

    assert corner(LEAST) == 20
    (tmp_path / "games.toml").write_text("[16]\npayoffs = [[1, 0], [0, 9]]")
    assert corner(LEAST) == 1
    (tmp_path / "other.toml").write_text("[16]\npayoffs = [[2, 0], [0, 9]]")
    assert corner(LEAST + 'games = "other.toml"') == 2
    assert corner(LEAST + "[games.16]\npayoffs = [[3, 0], [0, 9]]") == 3


def test_every_argument_is_a_key(tmp_path):
    design = load(tmp_path, LEAST + 'feedback = "group"\nmatching = "random-groups"\ngroup_size = 2\nrepeat = 5')
    assert repr(design) == ("<Design: 5 sessions of 4 subjects and 3 periods; game 16; group feedback; random groups>")


def test_a_built_in_name_is_not_hidden_by_a_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stahl2001").mkdir()
    assert Design.load("stahl2001").n_sessions == 4
    with pytest.raises(DataError, match='Did you mean "stahl-haruvy2002"'):
        Design.load("stahl-haruvy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lacks sessions, periods, subjects"),
        (LEAST + "groupsize = 2", 'Did you mean "group_size"'),
        (LEAST + "repeat = ", "Invalid value"),
        (LEAST + "repeat = -1", "repeat is -1"),
        (LEAST + 'games = "absent.toml"', "absent.toml"),
        (LEAST + "games = 3", "games are 3"),
        (LEAST + "matching = [1]", r"matching is \[1\]"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=f"design.toml.*{message}"):
        load(tmp_path, text)
