"""Intervals against known answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.cases import simulated
from scipy import optimize, stats

import rulelearning as rl
from rulelearning.inference.intervals import Profile, cut_off, likelihood_interval, percentile_interval

NORMAL = stats.norm.ppf(np.arange(1, 20_000) / 20_000)


def test_normal_draws_give_the_normal_interval_and_resampled_sessions_give_students():
    assert percentile_interval(NORMAL, 0.95) == pytest.approx((-1.959964, 1.959964), abs=1e-5)
    assert percentile_interval(NORMAL, 0.95, 10)[1] == pytest.approx(2.262157 * (10 / 9) ** 0.5, abs=1e-4)


def parabola(low=-9, high=9, design_effect=1):
    """The profile of a standard normal estimate."""
    values = np.arange(low, high + 1.0)
    return Profile(values, values**2 / 2, design_effect)


Z95, Z98, T95 = 1.959964, 2.326348, 2.776445


@pytest.mark.parametrize(
    ("draws", "profile", "expected"),
    [
        (NORMAL, parabola(), (-Z95, Z95)),
        (0 * NORMAL, parabola(), (-Z95, Z95)),
        (NORMAL * np.nan, parabola(), (-Z95, Z95)),
        (NORMAL + 0.3, parabola(), (-Z95, Z95 + 0.3)),
        (np.exp(9 * NORMAL), parabola(), (-Z95, Z98)),
        (NORMAL, parabola(design_effect=2), (-np.hypot(Z95, T95), np.hypot(Z95, T95))),
        (NORMAL.clip(0), parabola(low=0), (0, Z95)),
    ],
)
def test_draws_stretch_a_likelihood_interval_within_reason_and_never_narrow_it(draws, profile, expected):
    assert likelihood_interval(draws, 0.95, profile, 5) == pytest.approx(expected, abs=1e-4)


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
    masses = np.linspace(0, 0.999, 1000)
    logliks = stats.binom.logpmf(hits.sum(), hits.size, (1 + 2 * masses) / 3)
    within = masses[2 * (logliks.max() - logliks) < Z95**2 + T95**2 * (pearson - 1)]
    assert list(boot.ci().loc[name]) == pytest.approx(within[[0, -1]], abs=0.01)
    assert "sessions are not alike" in rl.table(boot)
    boot.save(tmp_path / "fit.json")
    assert rl.load(tmp_path / "fit.json").saved_bootstrap.ci().equals(boot.ci())


def test_an_interval_holds_every_known_peak_that_is_nearly_as_high():
    fit = rl.load(Path(__file__).parent / "format1/fit.json", rl.example())
    ends, likelihood = fit.bootstrap(2, jobs=1).ci().dropna(), rl.model().likelihood(rl.example())
    peaks = [peak for peak in fit.other_peaks if likelihood(peak) > fit.loglik - 1.92]
    assert peaks
    for peak in peaks:
        assert pd.Series(peak)[ends.index].between(ends.low, ends.high).all()


@pytest.mark.parametrize("alternates", [0, 1])
@pytest.mark.parametrize("sessions", [2, 9])
def test_equal_sessions_have_no_design_effect_even_on_a_bound(sessions, alternates):
    rows = [(s, t, i, "AB"[(i + t * alternates) % 2]) for s in range(sessions) for t in range(8) for i in range(8)]
    data = rl.read(pd.DataFrame(rows, columns=["session", "period", "subject", "action"]), rl.Game([[45, 0], [35, 30]]))
    boot = rl.model("uniform+inertia").fit(data, jobs=1).bootstrap(2, jobs=1)
    assert boot.profiles["delta_inertia"].design_effect == 1
    assert "not alike" not in repr(boot)


def test_a_mass_may_take_what_the_other_masses_have():
    # Both rules play A, so any split of their sum is as likely.
    games = {"g": rl.Game([[9, 5], [4, 1]])}
    data = simulated("uniform+cooperation", {"delta_cooperation": 0.7}, [["g"]], games=games, repeat=2)
    fit = rl.model("uniform+cooperation+equilibrium").fit(data, jobs=1)
    ends = fit.bootstrap(2, jobs=1).ci()
    assert (ends.low < 1e-5).all()
    assert (ends.high > fit.params.sum()).all()


def test_beta1_has_no_upper_end_where_beta0_may_be_1(tmp_path):
    truth = {"nu1": 0.08, "theta": 0.6, "sigma": 1, "beta0": 0.999, "beta1": 20, "tau": 1}
    model = rl.model("cournot-learning")
    fit = model.fit(simulated(model, truth, [["16"]], repeat=2, periods=20, subjects=20), effort=0.3, jobs=1)
    boot = fit.bootstrap(2, jobs=1)
    low, high = boot.ci().loc["beta1"]
    assert high == np.inf
    cut = cut_off(0.95, boot.profiles["beta1"].design_effect, 2) ** 2 / 2
    assert fit.loglik - model.fit(fit.data, fix={"beta1": low / 2}, effort=0.3, jobs=1).loglik > cut
    assert "no upper end" in repr(boot)
    assert len(boot.plot().axes) == len(fit.free)
    boot.save(tmp_path / "fit.json")
    assert rl.load(tmp_path / "fit.json").saved_bootstrap.ci().equals(boot.ci())


def test_an_interval_does_not_end_under_a_higher_peak():
    data, model = rl.example(), rl.model()
    fit = model.fit(data)
    ends = fit.bootstrap(2).ci()
    for name, value in ("nu2", 3.84), ("nu3", 3.6):
        assert fit.loglik - model.fit(data, fix={name: value}).loglik < 1.92
        assert ends.high[name] > value


def test_resampling_few_sessions_is_not_to_be_trusted():
    fit = rl.model("fictitious-play").fit(rl.example().take(np.zeros(3, dtype=int)), jobs=1)
    boot = fit.bootstrap(2, kind="sessions", jobs=1)
    assert "too few to resample" in repr(boot)
    with pytest.raises(rl.ModelError, match="The level is"):
        boot.ci("0.9")


def test_finished_replicates_are_in_a_checkpoint_for_as_long_as_any_work_goes_on(tmp_path):
    reports = []

    def watch(name, done, total):
        reports.append(((name, done), any(tmp_path.iterdir())))

    rl.model("fictitious-play").fit(rl.example()).bootstrap(3, checkpoint=tmp_path, jobs=1, progress=watch)
    stages, kept = zip(*reports, strict=True)
    assert ("Profiles", 1) in stages
    assert all(kept[stages.index(("Bootstrap", 1)) :])
