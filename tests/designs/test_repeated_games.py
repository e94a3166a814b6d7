"""Runs of random length, and when subjects are matched anew."""

import numpy as np
import pytest

import rulelearning as rl

GAMES = {
    "pd": rl.Game([[3, 0], [5, 1]], actions=["C", "D"]),
    "good": rl.Game(actions=[0, 1], players=3, payoff="0.5 * total - own"),
}


def played(game="pd", runs=30, seed=0, **options):
    design = rl.Design([[game] * runs], GAMES, **{"subjects": 12} | options)
    return rl.model("uniform").simulate(design, {}, seed=seed)


def changes(data, column="partner"):
    """Whether it changes for anyone within a run, and whether at all."""
    frame = data.to_frame()
    keys = ["session", "subject"]
    return tuple(bool(frame.groupby(by)[column].nunique().max() > 1) for by in ([*keys, "run"], keys))


def test_lengths_are_geometric_with_each_sessions_chance():
    design = rl.Design([["pd"] * 500] * 2, GAMES, subjects=2, continuation=[0.5, 0.75], columns={"T": ["a", "b"]})
    frame = rl.model("uniform").simulate(design.reordered(np.array([1, 0])).with_sessions(8), {}).to_frame()
    lengths = frame.groupby(["T", "session", "run"]).period.nunique()
    for level, chance in (("a", 0.5), ("b", 0.75)):
        assert len(lengths[level]) == 2000
        assert lengths[level].mean() == pytest.approx(1 / (1 - chance), rel=0.06)
        assert (lengths[level] == 1).mean() == pytest.approx(1 - chance, abs=0.035)


def test_the_seed_draws_the_lengths():
    first, again, other = (played(continuation=0.75, seed=seed) for seed in (0, 0, 1))
    assert first.digest == again.digest
    assert not np.array_equal(first.opens_run, other.opens_run)


@pytest.mark.parametrize("length", [{"continuation": 0.75}, {"periods": 3}])
@pytest.mark.parametrize(("game", "column"), [("pd", "partner"), ("good", "group")])
@pytest.mark.parametrize(
    ("rematch", "expected"), [("period", (True, True)), ("run", (False, True)), ("never", (False, False))]
)
def test_rematch(length, game, column, rematch, expected):
    data = played(game, rematch=rematch, **length)
    assert changes(data, column) == expected
    assert data.feedback == column
    # Reading checks that partners name each other, and that groups are whole.
    assert rl.read(data.to_frame(), games=GAMES, feedback=column).n_choices == data.n_choices


def test_a_repeated_game_keeps_partners_for_a_run():
    assert changes(played(continuation=0.75)) == (False, True)
    frame = played(continuation=0.75, feedback="partner", group_size=4).to_frame()
    assert ((frame.subject.astype(int) - 1) // 4 == (frame.partner.astype(int) - 1) // 4).all()


@pytest.mark.parametrize(("rematch", "expected"), [("period", (True, True)), ("run", (False, True))])
def test_unnamed_partners_last_as_long_as_the_datas_did(rematch, expected):
    frame = played(continuation=0.75, rematch=rematch).to_frame()
    moves = frame.set_index(["run", "period", "subject"]).action.to_dict()
    frame["partner_action"] = [moves[key] for key in zip(frame.run, frame.period, frame.pop("partner"), strict=True)]
    data = rl.read(frame, games=GAMES, feedback="partner")
    assert changes(rl.model("uniform").simulate(data.design, {})) == expected


def test_a_file_takes_both(tmp_path):
    path = tmp_path / "design.toml"
    path.write_text('sessions = [["pd", "pd"]]\nsubjects = 4\ncontinuation = 0.75\nrematch = "run"')
    assert "2 runs that go on with chance 0.75" in repr(rl.Design.load(path, GAMES))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "lacks periods"),
        ({"periods": 3, "continuation": 0.5}, "both"),
        ({"continuation": 1}, "below 1"),
        ({"continuation": float("nan")}, "below 1"),
        ({"continuation": "0.5"}, "below 1"),
        ({"continuation": 1 - 1e-9}, "limit"),
        ({"continuation": 0.5, "rematch": "match"}, "rematch is"),
        ({"periods": 3, "rematch": "run", "matching": "fixed-pairs"}, "Leave one"),
        ({"periods": 3, "rematch": "never", "matching": "random-pairs"}, "Leave one"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(rl.DataError, match=words):
        rl.Design([["pd"]], GAMES, subjects=4, **options)
