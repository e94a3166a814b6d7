"""Files of format 2, from simulated Cournot play with a treatment and a random coefficient: each opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import rulelearning as rl

KEPT = Path(__file__).parent / "format2"


@pytest.fixture(scope="module")
def fit():
    return rl.load(KEPT / "fit.json", rl.read(KEPT / "choices.csv", games=rl.papers.games()))


def test_a_fit_keeps_its_estimates_effects_and_intervals(fit):
    record = json.loads((KEPT / "fit.json").read_text())
    for loaded in fit, rl.load(KEPT / "fit.json"):
        assert (loaded.values, loaded.loglik) == (record["params"], record["loglik"])
        assert loaded.saved_bootstrap.ci().to_dict("index") == record["bootstrap"]["ci"]
        assert loaded.effects()["p"].tolist() == [row["p"] for row in record["summary"]["effects"].values()]
    assert fit.likelihood(fit.params) == pytest.approx(record["loglik"], abs=0.02)


def test_a_checkpoint_resumes(fit, tmp_path):
    path = Path(shutil.copy(KEPT / "checkpoint.json", tmp_path))
    record = json.loads(path.read_text())
    record["results"]["0"][0] = 1.234567
    path.write_text(json.dumps(record))
    assert fit.bootstrap(3, checkpoint=path, jobs=1).draws.iloc[0, 0] == 1.234567
