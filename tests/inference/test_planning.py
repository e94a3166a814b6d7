"""Power and model recovery for a planned design."""

import numpy as np
import pytest
from models.cases import values_for
from scipy.stats import binom

import rulelearning as rl

DESIGN = rl.Design([["16"]], periods=6, subjects=8, repeat=2)
INERTIA = "uniform+inertia", {"delta_inertia": 0.15}


def test_power_and_precision_are_those_of_the_binomial_test():
    """Each of a session's 40 later choices repeats the last with the chance ⅓ + ⅔ δ."""
    power = rl.power(DESIGN, *INERTIA, null="no-inertia", sessions=np.array([8, 1]), replicates=100, jobs=1)
    p = 1 / 3 + 0.1
    for sessions, (share, se, _) in power.rejection.iterrows():
        exact = binom.sf(binom.ppf(0.95, 40 * sessions, 1 / 3), 40 * sessions, p)
        assert share == pytest.approx(exact, abs=0.2 if sessions == 1 else 0.06)
        assert se == pytest.approx((share * (1 - share) / 100) ** 0.5)
    found = power.recovery.loc[8, "delta_inertia"]
    assert found.rmse == pytest.approx(1.5 * (p * (1 - p) / 320) ** 0.5, rel=0.2)
    assert found.low < found["true"] == 0.15 < found.high
    assert abs(found.bias) < 3 * found.rmse / 10
    assert (power.level, power.null, power.failures) == ("individual", "uniform", {})


def test_a_size_gives_the_same_results_beside_any_other():
    alone, among = (rl.power(DESIGN, *INERTIA, sessions=sizes, replicates=3, jobs=1) for sizes in (4, None))
    assert list(among.recovery.index.unique("sessions")) == [1, 2, 4]
    assert alone.recovery.loc[4].equals(among.recovery.loc[4])
    assert alone.rejection.empty


def test_a_parameter_without_effect_is_not_recovered():
    params = values_for("cournot-learning", tau=None)
    recovery = rl.power(DESIGN, "cournot-learning", params, sessions=[2], replicates=2, jobs=1).recovery
    assert recovery.loc[2, "tau"].isna().all()
    assert recovery.loc[2, "nu1"].notna().all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"alpha": 5}, "alpha is 5"),
        ({"null": "no-inertia", "replicates": 10}, "from 19 to"),
        ({"sessions": [0]}, "number of sessions"),
        ({"sessions": [2, "many"]}, "number of sessions"),
        ({"null": "no-ewa"}, "nothing for the null"),
        ({"null": "uniform+inertia"}, "does not restrict"),
        ({"null": "homogeneity"}, "tested on a fit"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ValueError, match=words):
        rl.power(DESIGN, *INERTIA, jobs=1, **options)


def test_unlike_models_are_told_apart():
    candidates = {"cournot": values_for("cournot"), "uniform+inertia": {"delta_inertia": 0.7}}
    table = rl.model_recovery(DESIGN, candidates, replicates=4, jobs=1)
    assert table.to_numpy().tolist() == [[1, 0], [0, 1]]
    assert list(table.index) == list(table.columns) == list(candidates)
    assert table.attrs["level"] == "individual"


def test_models_that_play_alike_share_the_wins():
    design = rl.Design([["g"]], {"g": rl.Game([[9, 5], [4, 1]])}, periods=6, subjects=8)
    candidates = {f"uniform+{rule}": {f"delta_{rule}": 0.5} for rule in ("cooperation", "equilibrium")}
    assert (rl.model_recovery(design, candidates, replicates=3, criterion="aic", jobs=1) == 0.5).all(axis=None)
    with pytest.raises(rl.ModelError, match='The criterion is "dic"'):
        rl.model_recovery(design, candidates, criterion="dic")
