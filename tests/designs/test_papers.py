import pytest
import reference
from numpy.testing import assert_array_equal

from rulelearning.core.errors import DataError, ModelError
from rulelearning.data import papers
from rulelearning.data.io.read import read


def test_the_designs_have_the_sizes_that_the_papers_report():
    earlier, later = (papers.design(name).layout(None) for name in papers.DESIGNS)
    assert list(earlier.n_subjects) == [22, 23, 24, 22]
    assert earlier.n_choices == 91 * 30
    assert (later.n_subjects.sum(), later.opens_run.sum(), later.n_choices) == (625, 50, 625 * 24)
    in_game_16 = sum(later.sides[side].game in ("16", "16+") for side in later.side)
    assert in_game_16 == 20 * 12 * 25


@pytest.mark.parametrize("name", papers.ESTIMATES)
def test_estimates_are_complete_and_beat_uniform_play_on_the_example(name):
    frame, games = papers.example().to_frame(), reference.paper_games()
    fitted = reference.loglik(frame, games, name.split(":")[0], papers.estimates(name), level="population")
    assert fitted > reference.loglik(frame, games, "uniform", {}, level="population") + 50


def test_changing_estimates_does_not_change_the_published_ones():
    papers.estimates("stahl2001")["tau"] = 0
    assert papers.estimates("stahl2001") == papers.estimates("stahl2001:S627")
    assert papers.estimates("stahl2001")["tau"] == 0.626


def test_unknown_names_get_a_suggestion():
    with pytest.raises(DataError, match='Did you mean "stahl2001"'):
        papers.design("stahl2002")
    with pytest.raises(ModelError, match=r'Did you mean "stahl-haruvy2002\+imitation"'):
        papers.estimates("stahl-haruvy2002+imitate")


def test_the_written_example_reads_back_and_may_be_written_again(tmp_path):
    papers.write_example(tmp_path / "a" / "demo")
    choices, games = papers.write_example(tmp_path / "a" / "demo")
    data = read(choices, games=games)
    assert data.n_choices == 300
    assert_array_equal(data.action, papers.example().action)
    assert_array_equal(data.sides[0].matrix, papers.games()["16"].payoffs)


def test_the_example_never_replaces_a_file(tmp_path):
    mine = tmp_path / "games.toml"
    mine.write_text("mine")
    with pytest.raises(DataError, match=r"games\.toml exists and is not the example"):
        papers.write_example(tmp_path)
    with pytest.raises(DataError, match="Name another directory"):
        papers.write_example(mine)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"
