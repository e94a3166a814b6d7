"""Intervals against known answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.cases import simulated
from scipy import optimize, stats

import rulelearning as rl
from rulelearning.inference.intervals import Profile, likelihood_interval, percentile_interval

NORMAL = stats.norm.ppf(np.arange(1, 20_000) / 20_000)


def test_normal_draws_give_the_normal_interval_and_resampled_sessions_give_students():
    assert percentile_interval(NORMAL, 0.95) == pytest.approx((-1.959964, 1.959964), abs=1e-5)
    assert percentile_interval(NORMAL, 0.95, 10)[1] == pytest.approx(2.262157 * (10 / 9) ** 0.5, abs=1e-4)


def parabola(low=-9, high=9, design_effect=1):
    """The profile of a standard normal estimate."""
    values = np.arange(low, high + 1.0)
    return Profile(values, values**2 / 2, design_effect)


@pytest.mark.parametrize(
    ("draws", "profile", "expected"),
    [
        (NORMAL, parabola(), (-1, 1)),
        (0 * NORMAL, parabola(), (-1, 1)),
        (2 * NORMAL, parabola(), (-2, 2)),
        (NORMAL, parabola(design_effect=4), (-2, 2)),
        (2 * NORMAL, parabola(design_effect=4), (-4, 4)),
        (NORMAL.clip(0), parabola(low=0), (0, 1)),
        (NORMAL, parabola(high=1), (-1, 1)),
    ],
)
def test_the_cut_off_rises_with_the_draws_and_the_design_effect_but_never_falls(draws, profile, expected):
    assert likelihood_interval(draws, 0.95, profile) == pytest.approx(1.959964 * np.array(expected), abs=1e-3)


def test_one_session_gets_the_likelihood_ratio_interval():
    data, model = rl.example(), rl.model("fictitious-play")
    fit, likelihood = model.fit(data), model.likelihood(data)
    best = fit.params["nu1"]
    ends = [optimize.brentq(lambda x: fit.loglik - likelihood({"nu1": x}) - 3.841459 / 2, best, far) for far in (0, 5)]
    # Two draws alone would give far less.
    assert list(fit.bootstrap(2, seed=1).ci().loc["nu1"]) == pytest.approx(ends, rel=0.01)


@pytest.mark.parametrize(("rule", "level"), [("inertia", "individual"), ("cooperation", "population")])
def test_the_design_effect_of_a_share_is_pearsons_dispersion(rule, level, tmp_path):
    model, name = rl.model(f"uniform+{rule}", level=level), f"delta_{rule}"
    frames = [
        simulated(model, {name: x}, [["16"]], periods=21, seed=i).to_frame().assign(session=i, game="16")
        for i, x in enumerate([0.1, 0.3, 0.5, 0.7])
    ]
    data = rl.read(pd.concat(frames), games=rl.papers.games())
    actions = data.action.reshape(4, 21, -1)
    hits = (actions[:, 1:] == actions[:, :-1] if rule == "inertia" else actions == 1).reshape(4, -1)
    share, choices = hits.mean(), hits.shape[1]
    pearson = hits.mean(axis=1).var(ddof=1) / (share * (1 - share) / choices)
    boot = model.fit(data, jobs=1).bootstrap(2, jobs=1)
    assert boot.profiles[name].design_effect == pytest.approx(pearson, rel=0.02)
    assert np.diff(boot.ci().loc[name]) == pytest.approx(2 * 1.96 * 1.5 * hits.mean(axis=1).std(ddof=1) / 2, rel=0.1)
    assert "sessions disagree" in repr(boot)
    boot.save(tmp_path / "fit.json")
    assert rl.load(tmp_path / "fit.json").saved_bootstrap.ci().equals(boot.ci())


def test_an_interval_holds_every_known_peak_that_is_nearly_as_high():
    fit = rl.load(Path(__file__).parent / "format1/fit.json", rl.example())
    ends, likelihood = fit.bootstrap(2, jobs=1).ci().dropna(), rl.model().likelihood(rl.example())
    peaks = [peak for peak in fit.other_peaks if likelihood(peak) > fit.loglik - 1.92]
    assert peaks
    for peak in peaks:
        assert pd.Series(peak)[ends.index].between(ends.low, ends.high).all()


def test_sessions_that_agree_too_well_narrow_nothing():
    fit = rl.model("fictitious-play").fit(rl.example().take(np.zeros(3, dtype=int)))
    assert fit.bootstrap(2, jobs=1).profiles["nu1"].design_effect == 1


def test_finished_replicates_are_in_a_checkpoint_for_as_long_as_any_work_goes_on(tmp_path):
    reports = []

    def watch(name, done, total):
        reports.append(((name, done), any(tmp_path.iterdir())))

    rl.model("fictitious-play").fit(rl.example()).bootstrap(3, checkpoint=tmp_path, jobs=1, progress=watch)
    stages, kept = zip(*reports, strict=True)
    assert ("Profiles", 1) in stages
    assert all(kept[stages.index(("Bootstrap", 1)) :])
