import json

import numpy as np
import pandas as pd
import pytest

import rulelearning as rl
from rulelearning.core.errors import DataError
from rulelearning.data.io.read import check, read
from rulelearning.games.game import Game

CHOICES = "period,subject,group,action\n1,1,1,A\n1,2,1,B\n1,3,2,B\n1,4,2,B\n"


def test_games_are_described_without_stated_feedback(write):
    found = check(write(CHOICES), Game([[20, 0, 60], [0, 60, 0], [10, 25, 25]]))
    (game,) = json.loads(json.dumps(found.to_dict()))["games"]
    assert (game["chosen"], game["nash"]) == ([1, 3, 0], [0.5, 0.5, 0])
    assert "A: 0.625, B: 0.375" in str(found)
    assert "--feedback session or group or partner" in str(found)


def test_choices_are_described_without_games(write):
    write('[other]\nactions = ["X", "Y"]\npayoffs = [[1, 0], [0, 1]]', "games.toml")
    found = check(write(CHOICES))
    assert found.to_dict()["games"] == [{"game": "?", "role": None, "actions": ["A", "B"], "chosen": [1, 3]}]
    assert "games.toml beside the file is not used" in str(found)
    with pytest.raises(DataError, match='action "A" is not in game other'):
        read(write(CHOICES))


def test_a_prior_from_the_logit_branch_is_named_and_one_that_cannot_be_found_is_asked_for(write, monkeypatch):
    payoffs = np.random.default_rng(0).random((26, 26)) * (1 - np.eye(26))
    assert "end of the logit branch" in check(write(CHOICES), Game(payoffs)).notes[-1]
    monkeypatch.setattr("rulelearning.games.solutions.logit.MOST_STEPS", 2)
    assert "State it with nash" in str(check(write(CHOICES), Game(payoffs)))


def test_games_that_rescaling_makes_the_same():
    payoffs = np.array([[3, 0], [5, 1]])
    games = {"low": payoffs, "high": payoffs * 0.1 + 7, "other": payoffs.T}
    data = read(pd.DataFrame({"period": [1, 2, 3], "subject": 1, "action": "A", "game": list(games)}), games)
    with pytest.raises(DataError, match="Games low and high differ only"):
        rl.model("nash").fit(data)
    assert "differ only" not in repr(rl.model("nash", rescale=False).fit(data))
