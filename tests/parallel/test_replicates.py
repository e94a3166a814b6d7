"""Numbered replicates and their checkpoints."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import rulelearning as rl
from rulelearning.core.parallel import Failure, Workers
from rulelearning.inference.outcomes import failures_of
from rulelearning.inference.replicates import Runner


@pytest.fixture(scope="module")
def fit():
    return rl.model("cournot").fit(rl.example())


def run(checkpoint, count=5, *, stop_at=None, data="ours"):
    """The outcomes, and the replicates that had to be computed."""
    computed = []

    def replicate(number):
        if number == stop_at:
            raise KeyboardInterrupt
        computed.append(number)
        return [1 / (number - 1), math.inf, math.nan]

    return Runner(Workers(1), checkpoint).run(replicate, count, "Work", {"data": data}), computed


def interrupt(checkpoint, **options):
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint, stop_at=3, **options)


def test_ten_and_ten_more_are_twenty_on_any_workers(fit):
    with ThreadPoolExecutor(3) as pool:
        extended = fit.bootstrap(10, jobs=1).extend(10, executor=pool)
    assert extended.draws.equals(fit.bootstrap(20, jobs=2).draws)
    assert extended.draws["nu1"].nunique() == 20


def test_a_failed_replicate_is_counted_and_ends_nothing():
    outcomes, _ = run(None)
    assert list(failures_of(outcomes)) == [1]
    assert outcomes[1] == Failure("ZeroDivisionError: division by zero")
    assert outcomes[4][0] == 1 / 3


@pytest.mark.parametrize("name", ["", "kept.json"])
def test_only_what_is_left_is_computed(tmp_path, name):
    interrupt(tmp_path / name)
    outcomes, computed = run(tmp_path / name)
    assert computed == [3, 4]
    assert repr(outcomes) == repr(run(None)[0])
    assert [path.name for path in tmp_path.iterdir()] == [name] * bool(name)


def test_a_folder_keeps_different_work_apart(tmp_path):
    interrupt(tmp_path)
    assert run(tmp_path, data="theirs")[1] == [0, 1, 2, 3, 4]
    assert run(tmp_path, 2)[1] == []
    assert run(tmp_path)[1] == [3, 4]


def test_trouble_with_a_folders_own_file_stops_nothing(tmp_path, caplog):
    interrupt(tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_text("{")
    assert run(tmp_path)[1] == [0, 1, 2, 3, 4]
    path.mkdir()
    assert run(tmp_path)[1] == [0, 1, 2, 3, 4]
    assert caplog.text.count("without a checkpoint") == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"kind": "fit"}, "not a checkpoint"),
        ({"format": 99}, "Upgrade"),
        ({"results": {"0": [1], "2": [1, 2]}}, "damaged"),
        ({"of": None}, "damaged"),
    ],
)
def test_a_named_file_that_cannot_be_used_is_left_alone(tmp_path, change, words):
    run(path := tmp_path / "kept.json")
    path.write_text(content := json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(rl.DataError, match=words):
        run(path)
    assert path.read_text() == content


def test_a_checkpoint_of_other_data_or_another_model_is_refused(fit, tmp_path):
    (path := tmp_path / "kept.json").touch()
    fit.bootstrap(2, checkpoint=path)
    for word, other in (
        ("data", rl.model("cournot").fit(fit.simulate())),
        ("model", rl.model("nash").fit(rl.example())),
    ):
        with pytest.raises(rl.DataError, match=f"differs in {word}"):
            other.bootstrap(2, checkpoint=path)
    assert fit.bootstrap(4, checkpoint=path).draws.equals(fit.bootstrap(4).draws)
