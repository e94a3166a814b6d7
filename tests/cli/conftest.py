import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

import platformdirs
import pytest

import rulelearning as rl
from rulelearning.cli.main import main

RULES = '''
import os
import time
from pathlib import Path

import rulelearning as rl


class Steady(rl.Rule):
    """Plays the first action more than the others."""

    def start(self, game, params):
        if "SLOW" in os.environ:
            Path(os.environ["SLOW"], str(os.getpid())).touch()
            time.sleep(0.05)
        return {}

    def play(self, state, game, params):
        return rl.softmax(game.uniform * [6, 0, 0])


class Chatty(rl.Rule):
    def play(self, state, game, params):
        print("playing")
        return game.uniform
'''


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The example, a small design, parameters and rules, in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        monkeypatch.setenv(name, os.environ.get(name, "1"))
    rl.papers.write_example("demo")
    Path("design.toml").write_text('sessions = [["16"], ["19"]]\nperiods = 6\nsubjects = 4\n')
    Path("params.json").write_text('{"nu1": 0.1, "theta": 0.6}')
    Path("none.json").write_text("{}")
    Path("rules.py").write_text(RULES)
    return tmp_path


@pytest.fixture
def cache():
    return platformdirs.user_cache_path("rulelearning", appauthor=False)


@pytest.fixture
def run(capsys):
    def run(line):
        capsys.readouterr()
        return Ended(main(shlex.split(line)), *capsys.readouterr())

    return run


@pytest.fixture
def cournot():
    return rl.model("cournot").fit(rl.example())
