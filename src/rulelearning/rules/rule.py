"""The one interface of all rules, built in or not."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.parameters.parameter import Parameter
from rulelearning.rules.symbols import Symbol
from rulelearning.rules.view import GameView, Seen

State = Mapping[str, Any]
Params = Mapping[str, Any]


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def softmax(logits: Floats) -> Floats:
    """The logit choice probabilities, along the last axis."""
    given: object = logits
    return cast(Floats, given.softmax()) if isinstance(given, Symbol) else np.exp(log_softmax(logits))


def members_of(played: Any) -> Sequence[Any]:
    """What `play` returned, as a family."""
    family = isinstance(played, list | tuple) and len(played) > 0 and not np.isscalar(played[0])
    return played if family else [played]


class Rule:
    """A behavioural rule: start a run, play, and update on what was seen.

    The steps are called for many learners at once. Every array has the actions on its last axis, or a last
    axis of length 1 for a single number per learner, so reduce with `axis=-1, keepdims=True`. A step must
    not change its arguments. The same steps serve the likelihood, its gradient and simulation.
    """

    name: str
    """Its name in a model. The default is the class's, as in "trend-follower" for `TrendFollower`."""
    parameters: Mapping[str, Parameter] = {}
    individual: bool = False
    """True if it follows a subject's own choices, so that models with it default to the individual level."""
    per_action: bool = False
    """True if it is a family of one rule per action, which cannot keep their own merit in another game."""
    own_tau: bool = False
    """True if its `aspiration` has a transference of its own."""
    omit_last: Literal["session", "run"] | None = None
    """Leaves it out of the mixture in the last period of the session, or of each run."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    def start(self, game: GameView, params: Params) -> State:
        """The state at the start of a run, as a dict of numbers and arrays."""
        return {}

    def play(self, state: State, game: GameView, params: Params) -> Floats | list[Floats]:
        """The probability of each action. A list makes a family of rules, which share a mass equally."""
        raise NotImplementedError("a rule needs a play method")

    def log_play(self, state: State, game: GameView, params: Params) -> Floats:
        """The log of `play`, for a rule whose probabilities can underflow."""
        raise NotImplementedError

    def update(self, state: State, seen: Seen, game: GameView, params: Params) -> State:
        """The state after a period. A learner who lacks a part of `seen` that is read keeps its state."""
        return state

    def reward(self, state: State, seen: Seen, game: GameView, params: Params) -> Floats | None:
        """What reinforces the rule, given the state in which it played. None means its payoff."""
        return None

    def aspiration(self, game: GameView) -> Floats | None:
        """a¹, for a rule that is reinforced by a slowly adapting level. It adds `theta_<name>`."""
        return None

    def for_actions(self, count: int) -> Mapping[str, Parameter]:
        """The parameters, where they depend on the largest number of actions."""
        return self.parameters

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Rule, method)

    @property
    def has_log_play(self) -> bool:
        """A subclass that changes `play` does not inherit it."""
        latest = next(kind for kind in type(self).__mro__ if {"play", "log_play"} & vars(kind).keys())
        return latest is not Rule and "log_play" in vars(latest)

    @property
    def built_in(self) -> bool:
        """Whether it holds no code of a user's, so that its results need no checks and its graph can be kept."""
        return type(self).__module__.startswith("rulelearning.")

    @property
    def key(self) -> str:
        """The name as a part of parameters' names."""
        return self.name.replace("-", "_")

    @property
    def mass_name(self) -> str:
        return f"delta_{self.key}"

    @property
    def label(self) -> str:
        """The name with any options, as a model's name has it."""
        fields: Mapping[str, dataclasses.Field[Any]] = getattr(self, "__dataclass_fields__", {})
        options = [
            f"{field.name}=" + re.sub(r"[^\w.+-]", "_", str(value).lower())
            for field in fields.values()
            if isinstance(value := getattr(self, field.name, None), str | int | float)
            and value != field.default
            and field.name != "name"
        ]
        return f"{self.name}({','.join(options)})" if options else self.name


class LogitRule(Rule):
    """A rule that plays `softmax(logits)`. It stays exact where those probabilities underflow."""

    def logits(self, state: State, game: GameView, params: Params) -> Floats:
        raise NotImplementedError("a logit rule needs a logits method")

    def play(self, state: State, game: GameView, params: Params) -> Floats:
        return softmax(self.logits(state, game, params))
