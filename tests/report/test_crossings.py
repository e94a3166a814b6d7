"""Crossings of a separatrix. In game 16, A is the best reply where 20 A + 60 C exceeds 60 B."""

import pandas as pd
import pytest

import rulelearning as rl


def test_table_3_reverses_and_crosses():
    assert rl.crossings(rl.example()).to_numpy().tolist() == [[1, 1, 16, True, True, "A", "B"]]


@pytest.mark.parametrize(
    ("periods", "crossed", "reversed_"),
    [
        (["AAAAB", "AABBB", "BBBBB"], True, False),
        (["AAAAB", "AAAAA", "BBBBB"], True, True),
        (["AAAAB", "AAAAB", "BBBBB"], True, False),  # The share must rise.
        (["AAAAB", "BBBBB", "AAAAA", "BBBBB"], True, False),  # It rose only after crossing.
        (["AAAAB", "AAAAA", "BBBBB", "AAAAA"], False, False),
        (["AAAB", "BBBB"], False, False),  # A tie at first.
        (["AAAA", "AAAB"], False, False),
        (["AAAAB", "AA...", ".....", "B...."], True, True),
        (["AAAAB"], False, False),
    ],
)
def test_the_definition(played, periods, crossed, reversed_):
    (row,) = rl.crossings(played(periods)).itertuples()
    assert (row.crossed, row.reversed) == (crossed, reversed_)


def test_a_tie_has_no_best_reply(played):
    (row,) = rl.crossings(played(["AAAB", "BBBB"])).itertuples()
    assert pd.isna(row.first_best_reply)
    assert row.last_best_reply == "B"


def test_each_role_replies_to_the_other():
    roles = {
        "seeker": {"actions": ["l", "r"], "payoffs": [[1, 0, 0], [0, 1, 1]]},
        "hider": {"actions": ["L", "M", "R"], "payoffs": [[0, 2], [1, 0], [3, 0]]},
    }
    choices = {"period": [1, 1, 2, 2], "subject": [1, 2] * 2, "role": [*roles] * 2, "action": [*"lLlR"]}
    table = rl.crossings(rl.read(pd.DataFrame(choices), games=rl.Game(roles=roles))).set_index("role")
    columns = ["crossed", "first_best_reply", "last_best_reply"]
    assert table.loc["seeker", columns].tolist() == [True, "l", "r"]
    assert table.loc["hider", columns].tolist() == [False, "R", "R"]


def test_many_runs_agree_with_a_loop_over_the_tidy_table():
    design = rl.Design([["16", "13", "16"], ["I", "19"]], periods=[5, 3], subjects=[6, 9], repeat=15)
    data = rl.model("cournot").simulate(design, {"nu1": 0.03, "theta": 0.7}, jobs=1)
    expected = []
    for (_, _, name), run in data.to_frame().groupby(["session", "run", "game"], sort=False):
        game = data.games[name]
        shares = pd.crosstab(run["period"], run["action"], normalize="index")
        shares = shares.reindex(columns=list(game.actions), fill_value=0).to_numpy()
        replies = [set(game.best_reply(p).nonzero()[0]) for p in shares]
        crossed = len(replies[0]) == len(replies[-1]) == 1 and replies[0] != replies[-1]
        first = min(replies[0])
        when = next((t for t, best in enumerate(replies) if first not in best), 1)
        expected.append([name, crossed, crossed and shares[:when, first].max() > shares[0, first]])
    assert rl.crossings(data)[["game", "crossed", "reversed"]].to_numpy().tolist() == expected
    assert any(row[2] for row in expected)


@pytest.mark.parametrize(("model", "share"), [("stahl-haruvy2002", 0.10), ("stahl-haruvy2002+reciprocity", 0.23)])
def test_game_16_crosses_as_often_as_at_the_papers_estimates(model, share):
    """The basic model's share is that of 10,000 runs of a separate NumPy program."""
    design = rl.Design([["16"]], periods=12, subjects=25, repeat=3000)
    data = rl.model(model).simulate(design, rl.papers.estimates(model), jobs=1)
    assert rl.crossings(data)["crossed"].mean() == pytest.approx(share, abs=0.03)
