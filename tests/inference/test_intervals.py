"""Intervals against known answers."""

import numpy as np
import pytest
from scipy import optimize, stats

import rulelearning as rl
from rulelearning.inference.intervals import interval

NORMAL = stats.norm.ppf(np.arange(1, 20_000) / 20_000)


def test_normal_draws_give_the_normal_interval_and_resampled_sessions_give_students():
    assert interval(NORMAL, 0.95) == pytest.approx((-1.959964, 1.959964), abs=1e-5)
    assert interval(NORMAL, 0.95, 10)[1] == pytest.approx(2.262157 * (10 / 9) ** 0.5, abs=1e-4)


def test_a_profile_stretches_an_interval_and_never_narrows_it():
    parabola = [(x, x * x / 8) for x in range(-1, 7)]
    assert interval(NORMAL, 0.95, profile=parabola) == pytest.approx((-1.959964, 2 * 1.959964), abs=1e-5)


def test_few_sessions_get_at_least_the_likelihood_ratio_interval():
    data, model = rl.example(), rl.model("fictitious-play")
    fit, likelihood = model.fit(data), model.likelihood(data)
    best = fit.params["nu1"]
    ends = [optimize.brentq(lambda x: fit.loglik - likelihood({"nu1": x}) - 3.841459 / 2, best, far) for far in (0, 5)]
    # Two draws alone would give far less.
    assert list(fit.bootstrap(2, seed=1).ci().loc["nu1"]) == pytest.approx(ends, rel=0.01)


def test_finished_replicates_are_in_a_checkpoint_for_as_long_as_any_work_goes_on(tmp_path):
    reports = []

    def watch(name, done, total):
        reports.append(((name, done), any(tmp_path.iterdir())))

    rl.model("fictitious-play").fit(rl.example()).bootstrap(3, checkpoint=tmp_path, jobs=1, progress=watch)
    stages, kept = zip(*reports, strict=True)
    assert ("Profiles", 1) in stages
    assert all(kept[stages.index(("Bootstrap", 1)) :])
