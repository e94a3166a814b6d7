import contextlib
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulelearning.core.errors import DataError
from rulelearning.data.io.read import check, read
from rulelearning.data.remarks import notes_on
from rulelearning.games.game import Game

PICK = {"action": "pick"}
OTREE = """\
participant.code,participant.label,participant._is_bot,player.pick,player.payoff,group.id_in_subsession,\
subsession.round_number,session.code,session.is_demo
aa,SECRET1,0,C,0,1,1,lab,1
bb,SECRET2,0,D,5,1,1,lab,1
cc,,0,,0,2,1,lab,1
aa,SECRET1,0,D,0,1,2,lab,1
bb,SECRET2,0,,0,1,2,lab,1
cc,,0,,0,2,2,lab,1
aa,SECRET1,0,,0,1,3,lab,1
bb,SECRET2,0,,0,1,3,lab,1
cc,,0,,0,2,3,lab,1
zz,,1,C,3,1,1,test,0
"""
WIDE = """\
participant.code,session.code,quiz.1.player.pick,pd.1.player.pick,pd.1.group.id_in_subsession,\
pd.2.player.pick,pd.2.group.id_in_subsession,unused.1.player.pick
aa,lab,D,C,1,D,1,

bb,lab,D,D,1,,1,
"""
ZTREE = """\
s 1 globals Period NumPeriods
s 1 globals 1 1
s 1 subjects Period Subject Group Profit Quiz
s 1 subjects 1 1 1 0 7
s 2 subjects Period Subject Group Profit pick
s 2 subjects 1 1 1 0 "C"
s 2 contracts Period Price
s 2 contracts 1 9
s 2 subjects 1 2 1 0 "D"
s 2 subjects Period Subject Größe pick Group Profit
s 2 subjects 2 1 4 "D" 1 0
s 2 subjects 2 2 4 - 1 0
s 2 <<end
s -1 clients ClientNumber ClientName
s -1 clients 1 "SECRET"
""".replace(" ", "\t")
ACTIONS = [0, 1, 1, -1]


def test_otree_counts_what_it_leaves_out(write, game):
    data = read(write(OTREE), game, columns=PICK)
    assert (data.action.tolist(), data.subjects.tolist()) == (ACTIONS, ["aa", "bb"])
    assert "\n".join(notes_on(data)).splitlines()[0] == (
        "Left out: 1 unused slot, 1 bot, 1 unplayed period. 1 missing choice, 1 drop-out. "
        "Subjects are taken to have seen their whole session's choices."
    )
    assert "demo" in data.reading.warnings[0]
    assert read(write(OTREE), game, columns=PICK, where={"_is_bot": "0,1", "is_demo": "0,1"}).n_sessions == 2


def test_a_key_that_stands_twice_is_refused(write, game):
    with pytest.raises(DataError, match=r'2 columns that may be "session\.code"'):
        read(write(OTREE.replace("session.is_demo", "session.code")), game, columns=PICK)


def test_the_2015_layout(write, game):
    header, rows = OTREE.split("\n", 1)
    header = ",".join(name.capitalize() for name in header.replace("id_in_subsession", "id").split(","))
    data = read(write(f"{header}\n{rows}".replace("\n", "\r")), game, columns=PICK)
    assert (data.action.tolist(), dict(data.reading.columns)["group"]) == (ACTIONS, "Group.id")


def test_overlapping_downloads_count_once(write, game):
    early = write(OTREE.replace("0,D,0,1,2", "0,,0,1,2"), "early.csv")
    data = read([early, write(OTREE)], game, columns=PICK)
    assert (data.action.tolist(), data.reading.duplicates) == (ACTIONS, 9)
    both = read([write(OTREE), write(WIDE, "wide.csv")], game, columns={"action": "pick"}, where={"app": "pd"})
    assert both.action.tolist() == ACTIONS


def test_a_programs_own_payoff_blocks_a_fit_only_when_named(write, game):
    transposed = Game(game.payoffs.T, game.actions)
    assert "choices.csv, line 2" in read(write(OTREE), transposed, columns=PICK).reading.warnings[-1]
    with pytest.raises(DataError, match="line 2: the payoff is 0"):
        read(write(OTREE), transposed, columns=PICK | {"payoff": "payoff"})


def test_a_timeout_is_refused_not_shifted(write):
    path = write(OTREE.replace(",C,", ",1,").replace(",D,5", ",0,5").replace(",D,", ",2,"))
    with pytest.raises(DataError, match=r'line 3: action "0" .* times out'):
        read(path, Game([[3, 0], [5, 1]], [1, 2]), columns=PICK)


def test_wide_exports(write, game):
    with pytest.raises(DataError, match=r"Candidates: quiz.player.pick, pd.player.pick\.$"):
        read(write(WIDE), game)
    with pytest.raises(DataError, match=r"choices: quiz, pd\. Choose with --where app="):
        read(write(WIDE), game, columns=PICK)
    assert read(write(WIDE), game, columns=PICK, where={"app": "pd"}).action.tolist() == ACTIONS
    assert read(write(WIDE), game, columns={"action": "pd.player.pick"}).action.tolist() == ACTIONS
    data = read(write(WIDE), game, columns=PICK, where={"app": "quiz,pd"})
    assert (data.action.tolist(), data.opens_run.tolist()) == ([1, 1, *ACTIONS], [1, 1, 0])


def test_people_are_never_named(write, game):
    path = write(OTREE.replace("cc,,", "cc,SECRET3,").replace("zz,,", "zz,SECRET4,"))
    found = check(
        path,
        game,
        columns=PICK | {"subject": "participant.label"},
        where={"participant.label": "SECRET1,SECRET2"},
    )
    assert found.data.action.tolist() == ACTIONS
    assert "SECRET" not in str(found) + json.dumps(found.to_dict()) + found.data.to_frame().to_csv()
    with pytest.raises(DataError, match="may identify people"):
        read(path, game, columns=PICK | {"session": "participant.label"})


def test_a_matrix_in_each_row():
    mine, theirs = [[[1, 5], [2, 6]], [[3, 7], [4, 0]]], [[[5, 1], [7, 3]], [[6, 2], [0, 4]]]
    games = [json.dumps(mine), theirs, "[[3, 0], [5, 1]]", "[[3.0,0],[5,1]]"]
    data = read(pd.DataFrame({"period": [1, 1, 2, 2], "subject": [1, 2] * 2, "action": 1, "game": games}))
    first, second, third, fourth = (data.sides[i] for i in data.side)
    assert (first.matrix.tolist(), second.matrix.tolist()) == ([[1, 2], [3, 4]], [[5, 7], [6, 0]])
    assert first.other is second
    assert third is fourth is third.other
    assert data.opens_run.tolist() == [1, 1]


@pytest.mark.parametrize("ending", ["\r\n", "\t\r\n"])
def test_ztree(write, game, ending):
    path = write(ZTREE.replace("\n", ending), "s.xls", "latin-1")
    data = read(path, game, columns=PICK)
    assert (data.action.tolist(), data.reading.format, data.reading.warnings) == (ACTIONS, "z-Tree", ())
    with pytest.raises(DataError, match="treatment 1: Quiz; in treatment 2: pick, Größe"):
        read(path, game)


def test_ztree_treatments_are_chosen_not_guessed(write, game):
    path = write(ZTREE.replace("Quiz", "pick").replace("\t7", "\tD"), "s.xls")
    with pytest.raises(DataError, match=r"1, 2\. Choose with --where treatment=1"):
        read(path, game, columns=PICK)
    assert read(path, game, columns=PICK, where={"treatment": 2}).action.tolist() == ACTIONS
    assert read(path, game, columns=PICK, where={"treatment": "1,2"}).opens_run.tolist() == [1, 1, 0]


def test_a_ztree_file_cut_short(write, game):
    with pytest.raises(DataError, match=r"line 11: .* cut short"):
        read(write(ZTREE[: ZTREE.index('"D"\t1')], "s.xls"), game, columns=PICK)


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([ZTREE, ZTREE, OTREE, WIDE.replace("quiz.1.player.pick", "x")]),
    st.floats(0, 1),
    st.integers(0, 12),
    st.binary(max_size=4) | st.text('\t\n",-019Ps', max_size=4).map(str.encode),
)
def test_any_damage_gives_a_description_or_a_data_error(tmp_path_factory, text, where, cut, patch):
    at, path = int(where * len(text)), tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(text[:at].encode() + patch + text[at + cut :].encode())
    with contextlib.suppress(DataError):
        assert "choice" in str(check(path, Game([[3, 0], [5, 1]], ["C", "D"]), columns=PICK))
