"""Estimate, test and compare models of learning in repeated-game experiments.

The public names load on first use, so that importing the package is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from rulelearning.core.version import __version__

if TYPE_CHECKING:
    from rulelearning.api import plot as plot
    from rulelearning.api.fit import Fit as Fit
    from rulelearning.api.fit import Fits as Fits
    from rulelearning.api.likelihood import Likelihood as Likelihood
    from rulelearning.api.loading import load as load
    from rulelearning.api.model import Model as Model
    from rulelearning.api.model import model as model
    from rulelearning.api.reporting import write_report as write_report
    from rulelearning.api.results import Bootstrap as Bootstrap
    from rulelearning.api.results import LRTest as LRTest
    from rulelearning.api.results import Power as Power
    from rulelearning.api.results import PredictiveCheck as PredictiveCheck
    from rulelearning.api.studies import compare as compare
    from rulelearning.api.studies import lr_test as lr_test
    from rulelearning.api.studies import model_recovery as model_recovery
    from rulelearning.api.studies import power as power
    from rulelearning.api.tables import crossings as crossings
    from rulelearning.api.tables import table as table
    from rulelearning.core.errors import DataError as DataError
    from rulelearning.core.errors import ModelError as ModelError
    from rulelearning.data import papers as papers
    from rulelearning.data.design import Design as Design
    from rulelearning.data.experiment import Experiment as Experiment
    from rulelearning.data.io.read import check as check
    from rulelearning.data.io.read import read as read
    from rulelearning.data.papers import example as example
    from rulelearning.games.game import Game as Game
    from rulelearning.games.io.files import read_games as read_games
    from rulelearning.parameters.parameter import Parameter as Parameter
    from rulelearning.rules.grid import Grid as Grid
    from rulelearning.rules.rule import LogitRule as LogitRule
    from rulelearning.rules.rule import Rule as Rule
    from rulelearning.rules.rule import softmax as softmax

_HOMES = {
    "api.fit": ["Fit", "Fits"],
    "api.likelihood": ["Likelihood"],
    "api.loading": ["load"],
    "api.model": ["Model", "model"],
    "api.plot": ["plot"],
    "api.reporting": ["write_report"],
    "api.results": ["Bootstrap", "LRTest", "Power", "PredictiveCheck"],
    "api.studies": ["compare", "lr_test", "model_recovery", "power"],
    "api.tables": ["crossings", "table"],
    "core.errors": ["DataError", "ModelError"],
    "data.design": ["Design"],
    "data.experiment": ["Experiment"],
    "data.papers": ["example", "papers"],
    "data.io.read": ["check", "read"],
    "games.io.files": ["read_games"],
    "games.game": ["Game"],
    "rules.grid": ["Grid"],
    "parameters.parameter": ["Parameter"],
    "rules.rule": ["LogitRule", "Rule", "softmax"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__"]
__all__ += sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"rulelearning has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOME_OF[name]}")
    return module if name in ("papers", "plot") else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
