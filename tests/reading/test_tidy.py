import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulelearning as rl
from rulelearning.core.errors import DataError
from rulelearning.data.io.read import read
from rulelearning.games.game import Game

HEADER = "session,period,subject,action\n"
PLAIN = HEADER + "é,1,1,C\né,1,2,D\né,2,1,D\né,2,2,D\né,10,1,C\né,10,2,\n"
ACTIONS = [0, 1, 1, 1, 0, -1]
TWO_ROLES = Game(roles={"a": {"payoffs": [[1, 0], [0, 2]]}, "b": {"payoffs": [[0, 1], [3, 0]]}})


def test_na_is_a_name_among_other_names(write, game):
    data = read(write(HEADER + "none,1,NA,C\nnone,1,JB,D\n"), game)
    assert (data.sessions.tolist(), data.subjects.tolist()) == (["none"], ["JB", "NA"])


def test_layout(write, game):
    data = read(write(HEADER + "s10,1,x,C\ns2,2,10,D\ns2,1,9,D\ns2,1,10,C\n"), game)
    assert data.sessions.tolist() == ["s2", "s10"]
    assert data.subjects.tolist() == ["9", "10", "x"]
    assert (data.n_subjects.tolist(), data.n_periods.tolist()) == ([2, 1], [2, 1])
    assert data.action.tolist() == [1, 0, -1, 1, 0]
    assert data.opens_run.tolist() == [1, 0, 1]
    assert (data.n_choices, data.reading.missing, data.reading.drop_outs) == (4, 1, 1)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", ";").replace(";1;", ";1,0;"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        'Our "data, 2024\n\n' + PLAIN.replace("\n", "\n\n,,,\n"),
        PLAIN.upper().replace(",", " , "),
        PLAIN.replace("1,C", "1.0,c").replace("2,\n", "2,NA\n"),
        PLAIN.replace("é,", "é,Round ").replace("period", "Round_Number").replace("action", "Choice"),
        PLAIN.replace("é,1,", "é,-1,").replace("é,2,", "é,0,"),
        PLAIN.replace("C\n", "C,\n").replace("é,2,1", HEADER + "é,2,1"),
        HEADER + "".join(reversed(PLAIN.splitlines(keepends=True)[1:])),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_untidiness_changes_nothing(write, game, text, encoding):
    data = read(write(text, encoding=encoding), game, columns={"practice": ""} if ",-1," in text else None)
    assert data.action.tolist() == ACTIONS
    assert data.sessions[0].lower() == "é"


def test_excel_stata_and_frames(write, game, tmp_path):
    frame = pd.read_csv(write(PLAIN))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"read me": ["hello"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    frame.astype({"action": "category", "period": "float32"}).to_stata(tmp_path / "a.dta", version=118)
    frame.fillna("").to_stata(tmp_path / "old.dta", version=114)
    for source in [tmp_path / "a.xlsx", tmp_path / "a.dta", tmp_path / "old.dta", frame.set_index("subject")]:
        assert read(source, game).action.tolist() == ACTIONS


def test_sheets_are_chosen_not_guessed(write, game, tmp_path):
    frame = pd.read_csv(write(PLAIN)).drop(columns="session")
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        frame.to_excel(book, sheet_name="Mon")
        frame.assign(action="D").to_excel(book, sheet_name="Tue")
    with pytest.raises(DataError, match=r"Mon, Tue.*--where sheet=Mon"):
        read(path, game)
    assert read(path, game, where={"sheet": "tue"}).action.tolist() == [1] * 6
    assert read(path, game, where={"sheet": "Mon,Tue"}).n_sessions == 2


def test_actions_are_matched_by_label(write):
    game = Game(np.eye(4), ["NA", "1", "0.5", "AC"])
    path = write("period;subject;action;x\n1;1;NA;\n1;2;1.0;\n1;3;0,50;\n1;4;;\n")
    assert read(path, game).action.tolist() == [0, 1, 2, -1]
    path = write("period,subject,x,y\n1,1,A,C\n1,2,A,\n")
    assert read(path, game, columns={"action": "x+y"}).action.tolist() == [3, -1]


def test_runs_start_with_a_new_run_or_game(write, game):
    games = {"x": game, "y": game}
    data = read(write("period,subject,game,action\n1,1,y,C\n2,1,x,C\n3,1,x,C\n3,2,x,D\n"), games)
    assert (data.opens_run.tolist(), data.runs.tolist()) == ([1, 1, 0], ["1", "2", "2"])
    assert [data.sides[i].game for i in data.side] == list("yyxxxx")
    data = read(write("run,period,subject,action\n10,1,1,C\n9,1,1,D\n9,2,1,D\n"), game)
    assert (data.opens_run.tolist(), data.action.tolist()) == ([1, 0, 1], [1, 1, 0])
    with pytest.raises(DataError, match="which game came first"):
        read(write("period,subject,game,action\n1,1,y,C\n1,1,x,C\n"), games)


def test_a_gap_keeps_the_role_of_its_own_run(write):
    rows = "1,1,a,A\n1,2,b,A\n2,1,a,A\n3,1,b,A\n4,1,b,A\n5,1,b,A\n5,2,a,A\n"
    data = read(write("period,subject,role,action\n" + rows), TWO_ROLES)
    assert "".join(data.sides[i].role for i in data.side) == "ababbababa"
    assert data.opens_run.tolist() == [1, 0, 1, 0, 0]


def test_where_and_games_beside_the_file(write):
    write('[g]\nactions = ["C", "D"]\npayoffs = [[3, 0], [5, 1]]', "games.toml")
    path = write("T,period,subject,action\n1.0,1,1,C\n2,1,1,D\n3,2,1,C\n")
    assert read(path, where={"t": "2,3"}).action.tolist() == [1, 0]
    assert read(path, where={"T": 1}).reading.filtered == 2
    with pytest.raises(DataError, match=r"no row with T = 7 \(it holds 1, 2, 3\)"):
        read(path, where={"T": 7})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("Title\n\n" + HEADER + "\n1,1,1,C\n1,1,2,0\n", r'line 6: action "0" is not in game 1 \(C, D\)'),
        (HEADER + '"a\nb",1,1,C\n1,1,2,X\n', 'line 4: action "X"'),
        (HEADER + "1,1,1,C\n1,1,1,D\n", "line 3: subject 1 has two choices .* line 2"),
        (HEADER + "1,,1,C\n", "line 2: the period is missing"),
        (HEADER + "1,1,1,C\nNaN,1,2,C\n", "line 3: the session is missing"),
        (HEADER + "1,1,1,C\n#DIV/0!,1,2,C\n", "line 3: session is #DIV/0!"),
        (HEADER + "1,1,1,C\n1,1,NA,C\n", "line 3: the subject is missing"),
        (HEADER + "1,1,5,1,C\n", "line 2: 5 cells"),
        (HEADER + "".join(f"1,{t},1,C\n" for t in range(99)) + "1,1,5,1,C\n", "line 101: 5 cells"),
        (HEADER + '1,1,1,C\n1,1,2,"D\n', "line 3: a quotation mark"),
        (HEADER + "1,one,1,C\n1,two,1,C\n", "before or after"),
        (HEADER + "1,1/2/2024,1,C\n1,2/1/2024,1,C\n", "before or after"),
        ("period,subject,pick\n1,1,C\n", "--column action=FIELD .* Candidates: pick"),
        ("period,subject,action,Action\n1,1,C,D\n".replace("action", "ACTION"), "2 columns"),
        ("period,subject,game,action\n1,1,1,C\n2,1,7,C\n", 'line 3: game "7"'),
    ],
)
def test_bad_files(write, game, text, message):
    with pytest.raises(DataError, match=message):
        read(write(text), game)


def test_several_files(write, game):
    first, longer = write(PLAIN, "a.csv"), write(PLAIN.replace("2,\n", "2,D\n"), "b.csv")
    data = read([first, longer], game)
    assert (data.action.tolist(), data.reading.duplicates) == ([0, 1, 1, 1, 0, 1], 6)
    other = write(PLAIN.replace("1,C", "1,D"), "c.csv")
    with pytest.raises(DataError, match=r"c.csv, line 2: .*a.csv, line 2.*session=file\+session"):
        read([first, other], game)
    assert read([first, other], game, columns={"session": "file+session"}).n_sessions == 2
    assert read([first, other], game, columns={"session": ""}).sessions.tolist() == ["a.csv", "c.csv"]
    with pytest.raises(DataError, match="hold the same choices"):
        read([first, longer], game, columns={"session": ""})


def test_counts(write, game):
    data = read(write("period,action,count\n1,D,1\n1,C,2\n2,C,0\n2,D,2\n"), game)
    assert (data.anonymous, data.action.tolist()) == (True, [0, 0, 1, 1, 1, -1])
    assert read(data.to_frame(), game).digest == data.digest
    assert read(write("period,C,D\n1,2,1\n\n2,0,2\n"), game, columns={"count": "C+D"}).digest == data.digest
    data = read(write("period,role,action,count\n1,a,A,1\n1,b,B,2\n2,a,B,2\n2,b,A,1\n"), TWO_ROLES)
    assert (data.side.tolist(), data.action.tolist()) == ([0, 0, 1, 1] * 2, [0, -1, 1, 1, 1, 1, 0, -1])
    for count in ["-1", "1.5", "", "1.000", "1e30"]:
        with pytest.raises(DataError, match=r"line 2: .*count"):
            read(write(f"period,action,count\n1,C,{count}\n"), game)


def test_a_panel_that_would_blow_up_is_refused(game):
    with pytest.raises(DataError, match="5,000 subjects and 5,000 periods"):
        read(pd.DataFrame({"period": range(5000), "subject": range(5000), "action": "C"}), game)


def test_saved_labels_are_not_formulas(tmp_path):
    game = Game(np.eye(4), ["=1+1", "-", "'@a", '-2,"x"'])
    frame = pd.DataFrame({"session": "+s", "period": -1, "subject": range(4), "action": game.actions})
    read(frame, game).save(path := tmp_path / "out.csv")
    assert pd.read_csv(path).action.str.startswith("'").all()
    again = read(path, game)
    assert (again.action.tolist(), again.sessions.tolist()) == ([0, 1, 2, 3], ["+s"])


def test_the_digest_follows_what_a_likelihood_uses(write, game):
    data = read(write(PLAIN), game)
    assert read(write(PLAIN.replace("é", "z")), {"unused": game}).digest == data.digest
    others = [
        read(write(PLAIN.replace("1,C", "1,D", 1)), game),
        read(write(PLAIN), Game([[3, 0], [5, 2]], ["C", "D"])),
        read(write(PLAIN), Game([[3, 0], [5, 1]], ["C", "D"], nash=[1, 0])),
        read(write(PLAIN), game, columns={"run": "period", "period": "period"}),
    ]
    assert len({each.digest for each in [data, *others]}) == 5


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32 - 1))
def test_any_order_and_the_round_trip_give_one_experiment(seed):
    rng = np.random.default_rng(seed)
    session, period, subject = np.indices((2, 4, 4)).reshape(3, -1)
    frame = pd.DataFrame({"session": session, "period": period, "subject": subject})
    frame["game"] = rng.choice(["x", "y"], 8).repeat(4)
    frame["role"] = np.array(["a", "b"])[(subject + period // 2) % 2]
    frame["group"], frame["partner"] = 7 - subject // 2, subject ^ 1
    frame["action"] = rng.choice(["A", "B", ""], len(frame), p=[0.45, 0.45, 0.1])
    frame = frame[(rng.random(len(frame)) < 0.8) | (period == 0)]
    games = {"x": TWO_ROLES, "y": Game(np.eye(2))}
    data = read(frame, games)
    assert data.n_choices == (frame.action != "").sum()
    assert read(frame.sample(frac=1, random_state=rng), dict(reversed(games.items()))).digest == data.digest
    again = read(data.to_frame(), data.games)
    assert again.digest == data.digest
    pd.testing.assert_frame_equal(again.to_frame(), data.to_frame())


def test_every_missing_column_is_named_at_once(write, game):
    with pytest.raises(DataError, match=r'"action".*likewise the period and the subject\. Candidates: t, id, pick\.'):
        read(write("t,id,pick\n1,1,C\n"), game)


def test_a_missing_role_has_its_candidates(write):
    with pytest.raises(DataError, match=r'no column "role".*Candidates: side\.'):
        read(write("period,subject,action,side\n1,1,A,a\n1,2,B,b\n"), TWO_ROLES)


def test_columns_given_as_pandas_renames_them_are_turned_round_in_the_message(write, game):
    with pytest.raises(DataError, match="goes second: --column subject=Seat"):
        read(write("period,Seat,action\n1,1,C\n"), game, columns={"Seat": "subject"})


def test_pooling_sessions_or_roles_is_a_warning_where_the_file_may_tell_them_apart(game):
    frame = pd.DataFrame({"period": [1, 1], "subject": [1, 2], "action": ["C", "D"]})
    (warning,) = read(frame.assign(Cohort=[1, 2]), game).reading.warnings
    assert warning.startswith("There is no session column")
    assert warning.endswith("Candidates: Cohort.")
    assert not read(frame, game).reading.warnings
    assert not read(frame.assign(Cohort=[1, 2]), game, columns={"session": ""}).reading.warnings
    assert "roles in role are not used" in read(frame.assign(role=["buyer", "seller"]), game).reading.warnings[0]


def test_counts_fitted_by_subject_are_sent_to_whole_sessions(game):
    counts = read(pd.DataFrame({"period": [1, 1], "action": ["C", "D"], "count": [3, 2]}), game)
    with pytest.raises(DataError, match="Fit whole sessions"):
        rl.model("cournot").fit_each(counts, by="subject")
