"""Rules and evidence as users write them, each beside a literal reading for the reference."""

import numpy as np
from reference import rules as literal
from reference.logs import ln, log_softmax, uniform

import rulelearning as rl


class Trend(rl.Rule):
    """Parameters and state."""

    parameters = {"trend_weight": rl.Parameter(0, 2), "trend_lambda": rl.Parameter(0, 1)}

    def start(self, game, params):
        return {"last": game.other.uniform, "next": game.other.uniform}

    def play(self, state, game, params):
        return rl.softmax(params["trend_lambda"] * game.payoffs(state["next"]))

    def update(self, state, seen, game, params):
        ahead = np.maximum(seen.shares + params["trend_weight"] * (seen.shares - state["last"]), 0)
        return {"last": seen.shares, "next": ahead / ahead.sum(axis=-1, keepdims=True)}


class LiteralTrend(literal.Family):
    def start(self, side):
        self.side = side
        self.last = self.next = uniform(side.other.J)

    def play(self):
        return log_softmax(self.params["trend_lambda"] * self.side.payoff(self.next))[:, None]

    def update(self, period):
        if period.p is not None:
            ahead = np.maximum(period.p + self.params["trend_weight"] * (period.p - self.last), 0)
            self.last, self.next = period.p, ahead / ahead.sum()


class Regret(rl.Rule):
    """A reward of its own."""

    parameters = {"regret_weight": rl.Parameter(0, 1)}

    def play(self, state, game, params):
        return game.cooperative

    def reward(self, state, seen, game, params):
        return params["regret_weight"] * seen.payoffs.max(axis=-1, keepdims=True)


class LiteralRegret(literal.Cooperation):
    def reinforcement(self, earned):
        return self.params["regret_weight"] * self.u.max()


class Dreamer(rl.Rule):
    """An aspiration level."""

    def play(self, state, game, params):
        return game.equilibrium

    def aspiration(self, game):
        return game.high


class LiteralDreamer(literal.Levelled, literal.Equilibrium):
    patience = "theta_dreamer"

    def first_level(self):
        return self.side.high


class Pair(rl.Rule):
    """A family."""

    parameters = {"pair_lambda": rl.Parameter(0, 1)}

    def play(self, state, game, params):
        logits = params["pair_lambda"] * game.payoffs(game.other.uniform)
        return [rl.softmax(logits), rl.softmax(-logits)]


class LiteralPair(literal.Family):
    def first_weights(self, side):
        return ln(uniform(2))

    def play(self):
        logits = self.params["pair_lambda"] * self.side.payoff(uniform(self.side.other.J))
        return log_softmax(np.column_stack([logits, -logits]))


RULES = [Trend, Regret, Dreamer, Pair]
LITERAL = {"trend": LiteralTrend, "regret": LiteralRegret, "dreamer": LiteralDreamer, "pair": LiteralPair}


def level3(game, others, own):
    return game.payoffs(game.other.best_reply(game.best_reply(others)))


def squared(game, others, own):
    """Evidence that is smooth in the forecasts."""
    return game.payoffs(others) * own
