import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rulelearning.data.experiment import MISSING
from rulelearning.data.io.read import read

PLAIN = {"g": [[1, 0], [0, 2]]}
DUEL = {"g": {"roles": {"x": {"payoffs": [[1, 0], [0, 1]]}, "y": {"payoffs": [[0, 1], [1, 0]]}}}}


def table(periods, **columns):
    """The same columns, with an entry per subject, in every period."""
    once = pd.DataFrame(columns).rename_axis("subject").reset_index()
    return pd.concat([once.assign(session="lab", period=t + 1) for t in range(periods)], ignore_index=True)


def layout(data):
    return data.design.layout(np.random.default_rng(0))


def test_matching_roles_gaps_and_feedback_are_kept():
    frame = table(3, action=list("ABBA"), role=list("xyyx"), partner=[2, 3, 0, 1], group=[7, 8, 7, 8])
    frame.loc[5, "action"] = None
    data = read(frame, games=DUEL, feedback="partner")
    empty = layout(data)
    for name in ("sessions", "subjects", "periods", "side", "partner", "group"):
        assert_array_equal(getattr(empty, name), getattr(data, name), name)
    assert list(empty.action) == [0] * 5 + [MISSING] + [0] * 6
    assert (empty.feedback, empty.simulated, empty.n_choices) == ("partner", True, 11)

    thrice = data.design.with_sessions(3).layout(np.random.default_rng(0))
    assert len(set(thrice.sessions)) == 3
    assert_array_equal(thrice.action, np.tile(empty.action, 3))
    assert_array_equal(thrice.partner, np.tile(data.partner, 3))


def test_counts_stay_anonymous():
    frame = pd.DataFrame({"period": [1, 1, 2, 2], "action": list("ABAB"), "count": [3, 2, 1, 3]})
    empty = layout(read(frame, games=PLAIN))
    assert (empty.anonymous, empty.n_choices) == (True, 9)


def test_unnamed_partners_are_drawn_within_groups():
    frame = table(40, action=list("BBBBBBB"), partner_action=list("BBBBBBB"), group=[1, 2, 1, 2, 1, 2, 1])
    empty = layout(read(frame, games=PLAIN, feedback="partner"))
    partner, recorded = empty.partner.reshape(40, 7), empty.partner_action.reshape(40, 7)
    alone = partner == MISSING
    assert (alone.sum(axis=1) == 1).all()
    assert set(np.nonzero(alone)[1]) == {1, 3, 5}
    assert_array_equal(recorded, np.where(alone, 1, MISSING))
    assert set(partner[:, 0]) == {2, 4, 6}
    assert (np.take_along_axis(partner, partner, axis=1) == np.arange(7))[~alone].all()


@pytest.mark.parametrize(("roles", "n_paired"), [("xyxyx", 4), ("xxxxx", 0)])
def test_unnamed_partners_come_from_the_other_role(roles, n_paired):
    frame = table(20, action=list("AAAAA"), partner_action=list("AAAAA"), role=list(roles))
    empty = layout(read(frame, games=DUEL, feedback="partner"))
    for partner, side in zip(empty.partner.reshape(20, 5), empty.side.reshape(20, 5), strict=True):
        paired = partner != MISSING
        assert paired.sum() == n_paired
        assert (side[partner[paired]] != side[paired]).all()


def test_a_repeated_design_keeps_its_ids_and_draws_unnamed_partners_in_every_copy():
    frame = table(40, action=list("BBBB"), partner_action=list("BBBB"))
    empty = read(frame, games=PLAIN, feedback="partner").design.repeated(3).layout(np.random.default_rng(0))
    assert list(empty.sessions) == ["lab"] * 3
    met = empty.partner.reshape(3, 40, 4)[:, :, 0]
    assert [set(own) for own in met] == [{1, 2, 3}] * 3
    assert len(np.unique(met, axis=0)) == 3
