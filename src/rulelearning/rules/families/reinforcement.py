"""Reinforcement of actions, after Erev and Roth."""

from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.parameters.parameter import Parameter
from rulelearning.rules.rule import Params, Rule, State
from rulelearning.rules.view import GameView, Seen


@dataclass
class Reinforcement(Rule):
    """Plays actions in proportion to what they have earned."""

    reference: float | None = None
    """The payoff that counts as nothing; the game's smallest by default."""

    individual = True
    parameters = {
        "reinforcement_strength": Parameter(
            0.01, 1000, "weight of the first propensities, in mean payoffs", likely=(0.3, 20), log_from=0.1
        ),
        "reinforcement_forgetting": Parameter(0, 1, "share of the propensities lost each period", likely=(0, 0.6)),
        "reinforcement_spill": Parameter(0, 1, "share of a payoff that goes to other actions", likely=(0, 0.6)),
    }

    def _zero(self, game: GameView) -> Floats | float:
        if self.reference is not None and self.reference > game.low.min():
            raise ModelError(
                f"The reference point {self.reference:g} is above the smallest payoff, {game.low.min():g}, "
                "so propensities could turn negative. Give a lower one, on the scale that the model uses."
            )
        return game.low if self.reference is None else self.reference

    def start(self, game: GameView, params: Params) -> State:
        mean = game.payoffs(game.other.uniform).mean(axis=-1, keepdims=True)
        return {"q": params["reinforcement_strength"] * (mean - self._zero(game)) * game.uniform}

    def play(self, state: State, game: GameView, params: Params) -> Floats:
        total = state["q"].sum(axis=-1, keepdims=True)
        return np.where(total > 0, state["q"] / total, game.uniform)

    def update(self, state: State, seen: Seen, game: GameView, params: Params) -> State:
        s, spill = seen.choice, params["reinforcement_spill"]
        earned = np.maximum((s * seen.payoffs).sum(axis=-1, keepdims=True) - self._zero(game), 0)
        spread = (1 - spill) * s + spill * ((1 - s) / (game.n_actions - 1))
        return {"q": (1 - params["reinforcement_forgetting"]) * state["q"] + earned * spread}
