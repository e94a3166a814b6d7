import pytest

from rulelearning.games.game import Game


@pytest.fixture
def game():
    return Game([[3, 0], [5, 1]], ["C", "D"])


@pytest.fixture
def write(tmp_path):
    def write(text, name="choices.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
