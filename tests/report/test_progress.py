"""The time left, on a clock that the test turns."""

from types import SimpleNamespace

import pytest

from rulelearning.core import progress


@pytest.fixture
def shown(monkeypatch, capsys):
    def shown(*reports):
        clock = SimpleNamespace(monotonic=lambda: 0)
        monkeypatch.setattr(progress, "time", clock)
        with progress.progress_bar() as report:
            for second, *state in reports:
                clock.monotonic = lambda second=second: second
                report(*state)
        return capsys.readouterr().err.splitlines()

    return shown


def test_a_search_that_cuts_its_plan_short_has_little_left(shown):
    assert shown((0, "Fit", 0, 92), (15, "Fit", 12, 92), (18, "Fit", 18, 19)) == ["Fit: 18 of 19, 0:01 left"]


def test_neither_a_checkpoint_nor_the_first_burst_sets_the_pace(shown):
    reports = (0, "Draws", 500, 1000), (5, "Draws", 501, 1000), (5.001, "Draws", 502, 1000), (9, "Draws", 521, 1000)
    assert shown(*reports) == ["Draws: 521 of 1000, 1:36 left"]


def test_each_piece_of_work_has_its_own_pace(shown):
    reports = (0, "A", 0, 9), (0.1, "A", 1, 9), (0.2, "A", 9, 9), (1, "B", 0, 9), (11, "B", 1, 9), (21, "B", 2, 9)
    assert shown(*reports) == ["B: 2 of 9, 1:10 left"]
