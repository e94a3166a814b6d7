"""Files that release 0.1.0 wrote of simulated Cournot play: each opens, or resumes, whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rulelearning as rl

KEPT = Path(__file__).parent / "format1" / "cournot"
DESIGN, TRUTH = rl.Design([["16"]], periods=4, subjects=4, repeat=10), {"nu1": 0.08, "theta": 0.6}


def stored(name):
    return json.loads((KEPT / name).read_text())


@pytest.fixture(scope="module")
def data():
    return rl.read(KEPT / "choices.csv", games=rl.papers.games())


@pytest.fixture(scope="module")
def fit(data):
    return rl.model("cournot").fit(data, effort=0.2, jobs=1)


def marked(name, folder):
    """A copy whose first number is one that no replicate gives, so that it cannot have been computed again."""
    record = stored(name)
    record["results"]["0"][0] = 1.234567
    (folder / name).write_text(json.dumps(record))
    return folder / name, np.array(list(record["results"].values()), dtype=float)


@pytest.mark.parametrize("name", ["sessions.json", "types.json"])
def test_a_fit_keeps_its_estimates_draws_and_intervals(name, data, tmp_path):
    record = stored(name)
    rl.load(KEPT / name).save(tmp_path / name)
    for loaded in rl.load(KEPT / name), rl.load(KEPT / name, data), rl.load(tmp_path / name, data):
        boot = loaded.saved_bootstrap
        assert (loaded.values, loaded.loglik, boot.kind) == (record["params"], record["loglik"], "sessions")
        assert boot.draws.to_numpy().tolist() == record["bootstrap"]["draws"]
        assert boot.ci().to_dict("index") == record["bootstrap"]["ci"]
    assert loaded.likelihood(loaded.params) == pytest.approx(record["loglik"], abs=1e-9)
    assert boot.extend(1, jobs=1).draws.notna().all(axis=None)


def test_a_bootstrap_of_sessions_resumes(fit, tmp_path):
    path, rows = marked("bootstrap.json", tmp_path)
    assert np.array_equal(fit.bootstrap(len(rows) + 1, checkpoint=path, jobs=1).draws[:-1], rows)


@pytest.mark.parametrize(("name", "null"), [("test.json", {"theta": 1}), ("homogeneity.json", "homogeneity")])
def test_a_test_resumes(name, null, fit, tmp_path):
    path, rows = marked(name, tmp_path)
    for _ in range(2):
        test = fit.test(null, bootstrap=len(rows) + 1, checkpoint=path, jobs=1)
        assert np.array_equal(test.draws[:-1], rows[:, 0])
        assert not test.failures


def test_power_resumes_at_a_size_that_now_has_a_clustered_test(tmp_path):
    path, options = shutil.copy(KEPT / "power.json", tmp_path), {"replicates": 3, "alpha": 0.25, "jobs": 1}
    study = rl.power(DESIGN, "cournot", TRUTH, null={"theta": 0.3}, sessions=[2, 6], checkpoint=path, **options)
    assert study.rejection["power"].tolist() == [0, 2 / 3]
    assert study.rejection["critical"].tolist() == pytest.approx([5.881310, 3.144094])


def test_model_recovery_resumes(tmp_path):
    path, rows = marked("recover.json", tmp_path)
    candidates = {"cournot": TRUTH, "fictitious-play": {"nu1": 0.08}}
    wins = rl.model_recovery(DESIGN, candidates, replicates=3, checkpoint=path, jobs=1)
    assert wins["cournot"].tolist() == [(own[:, 0] < own[:, 1]).mean() for own in (rows[::2], rows[1::2])] == [2 / 3, 0]
