"""The equations of docs/models.md in plain NumPy, as an independent check on the package.

Nothing here imports rulelearning. `frame` is a tidy table of choices, `games` is what tomllib gives for a
games file, and `model` is a name such as "stahl-haruvy2002+reciprocity(omit_last=run)+ewa".
"""

from .games import PAPERS, paper_games, sides
from .learning import likelihood, loglik, predictions, propensities
from .streams import streams

__all__ = ["PAPERS", "likelihood", "loglik", "paper_games", "predictions", "propensities", "sides", "streams"]
