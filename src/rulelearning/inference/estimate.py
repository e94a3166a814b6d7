"""What a fit found."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.data.experiment import Experiment
from rulelearning.data.streams import Level, Streams
from rulelearning.models.likelihood import Likelihood

ENOUGH_SESSIONS = 10
"""From this many on, sessions are the unit of evidence."""


@dataclass(frozen=True)
class Sample:
    """The data of a fit, in brief. It holds no label of any session or subject."""

    digest: str
    sessions: int
    subjects: int | None
    """None for counts per action."""
    periods: int
    """Of the longest session."""
    choices: int
    feedback: str
    uniform_loglik: float
    simulated: bool

    @classmethod
    def of(cls, streams: Streams) -> Sample:
        data, chosen = streams.data, streams.counts.sum(axis=1)
        actions = np.array([len(side.actions) for side in streams.sides])[streams.side]
        subjects = len(streams) if streams.level == "individual" else len(data.subjects)
        return cls(
            digest=data.digest,
            sessions=data.n_sessions,
            subjects=None if data.anonymous else subjects,
            periods=int(data.n_periods.max()),
            choices=int(chosen.sum()),
            feedback=str(data.feedback),
            uniform_loglik=float(-chosen @ np.log(actions)),
            simulated=data.simulated,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    model_name: str
    level: Level
    rescale: bool
    grid: dict[str, float]
    own_rules: list[str]
    """The names of users' own rules and kinds of evidence in the model."""
    sample: Sample

    values: dict[str, float]
    """Every parameter; NaN where it has no effect."""
    loglik: float
    n_parameters: int
    """The free parameters that can have an effect in these data."""
    fixed: dict[str, float]
    limits: dict[str, tuple[float, float]]
    """Each parameter's bounds."""
    on_bound: dict[str, str]
    """For each estimate that is on a bound, "lower" or "upper"."""
    no_effect: dict[str, str]
    """For each parameter without an estimate, why."""
    gains: dict[str, float]
    """(1 − β0) β1, by the name of β1, in the models whose gain that is."""

    method: str
    seed: int
    effort: float
    starts: int
    agreed: int
    """How many of the starts reached the best log-likelihood."""
    meanings: dict[str, str]
    """Each parameter in plain words."""
    other_peaks: list[dict[str, float]]
    """The values at the next best maxima, from which refits start too."""
    version: str

    source: Likelihood | None = field(default=None, repr=False)
    """The likelihood that was maximised; None for a fit that was loaded without its data."""

    @property
    def n_choices(self) -> int:
        return self.sample.choices

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_choices) - 2 * self.loglik

    @property
    def bound_likelihood(self) -> Likelihood:
        if self.source is None:
            raise ModelError("This fit does not hold its data. Load it with them: rulelearning.load(path, data=data).")
        return self.source

    @property
    def data(self) -> Experiment:
        return self.bound_likelihood.streams.data

    @cached_property
    def working(self) -> Floats:
        return self.bound_likelihood.parameters.unchecked(self.values)

    @property
    def type_shares(self) -> dict[str, float]:
        shares = [self.values[f"share{k + 1}"] for k in range(self.model_name.count("|"))]
        return {f"type{k}": share for k, share in enumerate([*shares, max(1 - sum(shares), 0.0)], 1)}

    @property
    def free(self) -> list[str]:
        """The parameters that have an estimate."""
        return [name for name in self.values if name not in self.fixed and name not in self.no_effect]


def title(estimate: Estimate) -> str:
    return estimate.model_name + (
        f" with {', '.join(f'{n}={x:g}' for n, x in estimate.fixed.items())}" if estimate.fixed else ""
    )
