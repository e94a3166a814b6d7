import pickle

import numpy as np
import pandas as pd
import pytest

from rulelearning.core.errors import DataError
from rulelearning.data.design import Design
from rulelearning.data.io.read import read

LAB = """\
Date,period,uid,action,Treatment,age,Fine,email,group
7,1,01,C,T10,20,none,a@b,31
7,1,02,D,T10,NA,High,c@d,31
7,2,01,C,T10,20,none,a@b,31
3,1,05,D,t2,31.5,high,e@f,32
"""
NAMES = {"session": "Date", "subject": "uid"}


def values(column):
    return [None if pd.isna(x) else x for x in column]


def test_other_columns_are_kept_slot_by_slot(write, game):
    data = read(write(LAB), game, columns=NAMES)
    assert values(data.column("treatment")) == ["t2", "T10", "T10", "T10", None]
    assert list(data.column("Treatment").categories) == ["t2", "T10"]
    assert values(data.column("AGE")) == [31.5, 20, None, 20, None]
    assert values(data.column("fine")) == ["High", "none", "High", "none", None]
    assert values(data.column("Session")) == [3, 7, 7, 7, 7]
    assert values(data.column("date")) == [3, 7, 7, 7, None]
    assert values(data.column("group")) == [32, 31, 31, 31, None]
    assert "email" not in data.column_names
    assert b"a@b" not in pickle.dumps(data)
    with pytest.raises(DataError, match=r'no column "tretment"\. Did you mean "Treatment"'):
        data.column("tretment")
    assert (data.place(0), data.place(4)) == ("choices.csv, line 5", "session 7, subject 02, period 2")


def test_columns_travel_with_the_experiment(write, game, tmp_path):
    data = read(write(LAB), game, columns=NAMES | {"group": ""})
    ages = values(data.column("age"))
    data.save(tmp_path / "saved.csv")
    laid_out = data.design.layout(np.random.default_rng(0))
    copies = [read(tmp_path / "saved.csv", game), read(data.to_frame(), game), pickle.loads(pickle.dumps(data))]
    assert {each.digest for each in copies} == {data.digest}
    assert [values(each.column("age")) for each in [*copies, laid_out]] == [ages] * 4
    assert values(data.take(np.array([1, 0])).column("age")) == [*ages[1:], ages[0]]
    longer = data.design.with_sessions(3).layout(np.random.default_rng(0))
    assert values(longer.column("age")) == [*ages, ages[0]]
    assert longer.ids("session").tolist() == [1, 2, 3]


def test_a_column_that_one_file_lacks(write, game):
    files = [
        write(f"session,period,subject,action{header}\n{i},1,1,C{cell}\n", f"{i}.csv")
        for i, (header, cell) in enumerate([(",Age", ",20"), ("", ""), (",age", ",30")])
    ]
    data = read(files, game)
    assert (values(data.column("age")), data.place(2)) == ([20, None, 30], "2.csv, line 2")


def test_stated_orders_are_kept(game, tmp_path):
    frame = pd.DataFrame({"period": 1, "subject": [1, 2, 3], "action": "C"})
    frame["stakes"] = pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True)
    frame.to_stata(tmp_path / "a.dta")
    for source in (frame, tmp_path / "a.dta"):
        stakes = read(source, game).column("stakes")
        assert (list(stakes), list(stakes.categories)) == (["high", "low", "mid"], ["low", "mid", "high"])


def test_a_wide_export_keeps_its_questionnaire(write, game, tmp_path):
    header = "participant.code,participant.label,session.code,session.config.stakes,pd.1.player.choice,"
    header += "pd.1.player.Belief,pd.2.player.choice,pd.2.player.Belief,survey.1.player.age"
    data = read(write(f"{header}\naa,SECRET,s,2,C,5,D,6,20\n"), game)
    data.save(tmp_path / "saved.csv")
    for each in (data, read(tmp_path / "saved.csv", game)):
        assert [values(each.column(name)) for name in ("belief", "age", "stakes")] == [[5, 6], [20, 20], [2, 2]]
    assert "SECRET" not in (tmp_path / "saved.csv").read_text()


def test_ids_have_the_types_of_the_users_table(write, game):
    data = read(write(LAB), game, columns=NAMES)
    assert [data.ids(kind).tolist() for kind in ("session", "subject", "period", "run", "role")] == [
        [3, 7],
        [5, 1, 2],
        [1, 1, 2],
        [1, 1, 1],
        [None],
    ]
    mixed = read(write(LAB.replace("\n3,", "\npilot,")), game, columns=NAMES, where={"Date": 7})
    assert mixed.ids("session").tolist() == ["7"]
    frame = pd.DataFrame({"session": pd.Timestamp("2024-05-01"), "period": 1.0, "subject": ["01", "2"], "action": "C"})
    data = read(frame, game)
    ours = pd.DataFrame({"session": data.ids("session")[0], "period": data.ids("period")[0]}, index=[0, 1])
    assert len(ours.assign(subject=data.ids("subject")).merge(frame)) == 2


def test_a_designs_columns_cycle_with_its_sessions(write):
    text = 'sessions = [["16"], ["13"]]\nperiods = 1\nsubjects = 2\nrepeat = 2\ncolumns = { Treatment = [2, 1] }'
    design = Design.load(write(text, "design.toml"))
    for plan, expected in [(design, [2, 2, 1, 1] * 2), (design.with_sessions(3), [2, 2, 1, 1, 2, 2])]:
        data = plan.layout(np.random.default_rng(0))
        assert values(data.column("treatment")) == data.to_frame().Treatment.tolist() == expected
    assert (data.ids("game").tolist(), data.ids("subject").tolist()) == ([16, 13], [1, 2] * 3)
    for columns, message in [({"T": [1]}, "for 2 listed sessions"), ({"Game": [1, 2]}, "another name"), (3, "is 3")]:
        with pytest.raises(DataError, match=message):
            Design([["16"], ["13"]], periods=1, subjects=2, columns=columns)
