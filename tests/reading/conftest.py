import json

import pytest

from rulelearning.cli.main import main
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


@pytest.fixture
def command(capsys, write):
    """Run `check --json` with the dilemma as the game: its record, or else its message."""

    def command(*words, actions='["C", "D"]'):
        games = write(f"[pd]\nactions = {actions}\npayoffs = [[3, 0], [5, 1]]", "games.toml")
        status = main(["check", *map(str, words), "--games", str(games), "--json"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return command
