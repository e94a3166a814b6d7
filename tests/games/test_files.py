import contextlib

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulelearning.core.errors import DataError
from rulelearning.games.game import Game
from rulelearning.games.io.files import games_toml, read_games

DILEMMA = {"actions": ["C", "Dé"], "payoffs": [[3, 0], [5, 1.5]]}
OUTCOMES = r"""NFG 1 R "An \"entry\" game" { "Firm" "Rival" }
{ { "In" "Out" } { "Fight" "Wait" "Yield" } } "a {comment}"
{ { "war" -1, -1/2 } { "" 0, 4 } { "peace" 2.5 1e0 } }
1 2 0 2 3 2
"""


@pytest.fixture
def games_in(tmp_path):
    def games_in(content, name="g.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return {name: game.to_dict() for name, game in read_games(tmp_path / name).items()}

    return games_in


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        ",C,Dé\nC,3,0\nDé,5,1.5\n",
        "own;C;Dé\r\nC;3;0\r\nDé;5;1,5\r\n",
        "Payoffs, in euros\n\n\t\tc\t DÉ \n\tC\t3\t0\n\n\tDé\t5.0\t1,50\nSource: us\n",
        ",Dé,C\nC,0,3\nDé,1.5,5\n",
        '"C","Dé"\n"C",3,0\n"Dé",5,1.5\n',
        ',C,Dé\nC,"3, 3","0, 5"\nDé,"(5,0)","(1.5, 1.5)"\n',
        '[g]\nActions = ["C", " Dé"]\npayoffs = [[3, 0], [5, 1.5]]\n',
        'NFG 1 R "" { "1" "2" } { { "C" "Dé" } { "C" "Dé" } } 3 3 5 0 0 5 3/2 1.5',
    ],
)
def test_one_game_however_it_is_written(games_in, content, encoding):
    assert games_in(content, encoding=encoding) == {"g": DILEMMA}


@pytest.mark.parametrize("name", ["payoffs", "Payoffs", "roles", "payoff", "closest_to", "actions"])
def test_a_game_may_be_named_like_a_key(games_in, tmp_path, name):
    assert games_in(",C,Dé\nC,3,0\nDé,5,1.5\n", f"{name}.csv") == {name: DILEMMA}
    side = {"payoffs": [[1, 0], [0, 2]]}
    for game in (
        read_games(tmp_path / f"{name}.csv")[name],
        Game(actions=[0, 1], players=3, payoff="own * total"),
        Game(roles={"a": side, "b": side}),
    ):
        table = game.to_dict()
        assert read_games({name: game})[name].to_dict() == read_games({name: table})[name].to_dict() == table
        assert games_in(games_toml({name: game}), "g.toml") == {name: table}


@pytest.mark.parametrize(
    "content",
    [
        'Actions = ["C", "D"]\nPayoffs = [[3, 0], [5, 1]]',
        'Actions = [0, 1]\nPlayers = 3\nPayoff = "own * total"',
        "Roles.a.Payoffs = [[1, 0], [0, 2]]\nRoles.b.Payoffs = [[2, 0], [0, 1]]",
    ],
)
def test_a_game_without_a_name_takes_its_keys_in_any_case(games_in, content):
    assert games_in(content, "g.toml") == games_in(f"[1]\n{content}", "g.toml")


def test_several_matrices_take_their_titles(games_in):
    games = games_in("low\n,1,2\n1,3,0\n2,5,1\n\nhigh\n,1,2\n1,4,0\n2,5,1\n")
    assert {name: game["payoffs"][0] for name, game in games.items()} == {"low": [3, 0], "high": [4, 0]}


def test_a_workbook_has_a_game_on_each_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for name, reward in [("low", 3), ("high", 4)]:
        sheet = book.create_sheet(name)
        for row in [[], [None, None, 1, 2], [None, 1, reward, 0], [None, 2.0, 5, 1]]:
            sheet.append(row)
    book.save(tmp_path / "g.xlsx")
    games = read_games(tmp_path / "g.xlsx")
    assert list(games) == ["low", "high"]
    assert games["high"].to_dict() == {"actions": ["1", "2"], "payoffs": [[4, 0], [5, 1]]}


def test_cells_with_two_payoffs_make_two_populations(games_in):
    assert games_in(";L;M;R\nU;(1, 2);(3, 4);(5, 6)\nD;(7, 8);(9, 0);(1, 1)\n")["g"]["roles"] == {
        "row": {"actions": ["U", "D"], "payoffs": [[1, 3, 5], [7, 9, 1]]},
        "column": {"actions": ["L", "M", "R"], "payoffs": [[2, 8], [4, 0], [6, 1]]},
    }


def test_nfg_lists_the_first_players_strategies_fastest(games_in):
    assert games_in(OUTCOMES, "entry.nfg")["entry"]["roles"] == {
        "Firm": {"actions": ["In", "Out"], "payoffs": [[-1, 0, 2.5], [0, 0, 0]]},
        "Rival": {"actions": ["Fight", "Wait", "Yield"], "payoffs": [[-0.5, 4], [0, 4], [1, 4]]},
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.csv", ",A,B\nA,3,0\nB,5\n", "line 3: 1 payoffs under 2 actions"),
        ("g.csv", ",A,B\nA,3,x\nB,5,1\n", 'line 2: the payoff "x"'),
        ("g.csv", ",A,B\nA,3,0\nC,5,1\n", "not those down the side"),
        ("g.csv", ";A;B\nA;3,3;0,5\nB;5,0;1,1\n", "one payoff or two"),
        ("g.csv", ";A;B\nA;1.200;0\nB;5;1\n", "thousands"),
        ("g.csv", ',A,B\nA,"1,200",0\nB,5,1\n', "thousands"),
        ("g.csv", "20,0,60\n0,60,0\n10,25,25\n", "across the top"),
        ("g.toml", "", "no game"),
        ("g.toml", "[a]\npayoff = 20 - own", '(?s)not valid TOML.*payoff = "20 - own'),
        ("g.toml", "[a]\npayoffs = [[1, 2]", "not valid TOML"),
        ("g.toml", "[a]\npayofs = [[1, 2], [3, 4]]", 'g.toml: Game a .* Did you mean "payoffs"'),
        ("g.nfg", 'NFG 1 R "" { "a" "b" "c" } { 2 2 2 }', "3 players"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 2 2 }\n1 2 3', "line 2: expected a payoff"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 2 999999999 }', "from 2 to 256"),
    ],
)
def test_bad_files(games_in, name, content, message):
    with pytest.raises(DataError, match=message):
        games_in(content, name)


def test_written_games_read_back(games_in):
    games = {
        'a "b".\\': Game([[0.1 + 0.2, 1e-7], [1e22, -3]], ["=x", "😀"], nash=[0.25, 0.75], cooperative="=x"),
        "weak": Game([[70, None], [60, 80]], players=4, statistic="minimum"),
        "two": Game(roles={"x y": {"payoffs": [[1, 2], [3, 4]]}, "z": {"payoffs": [[0, 1], [1, 0]]}}),
    }
    assert games_in(games_toml(games), "g.toml") == {name: game.to_dict() for name, game in games.items()}


def test_a_mapping_renames_its_games():
    games = read_games({16: Game([[1, 0], [0, 2]]), "b": [[1, 0], [0, 3]]})
    assert [game.side().game for game in games.values()] == ["16", "b"]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([OUTCOMES, "t\n,A,B\nA,3,0\nB,5,1\n", "[a]\nactions = [1, 2]\npayoffs = [[1, 2], [3, 4]]"]),
    st.floats(0, 1),
    st.integers(0, 6),
    st.binary(max_size=4) | st.text('{}[]",;/0e9 \n\\-', max_size=4).map(str.encode),
)
def test_any_damage_gives_a_game_or_a_data_error(tmp_path_factory, text, where, cut, patch):
    at, path = int(where * len(text)), tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(text[:at].encode() + patch + text[at + cut :].encode())
    with contextlib.suppress(DataError):
        assert read_games(path)
