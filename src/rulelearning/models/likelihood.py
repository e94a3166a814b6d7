"""A model's likelihood on an experiment, kept stream by stream."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulelearning.core.arrays import Floats, Ints, places_by
from rulelearning.data.experiment import Experiment
from rulelearning.data.feedback import cut
from rulelearning.data.streams import Streams
from rulelearning.models import learner
from rulelearning.models.layout import ROUNDING
from rulelearning.models.mix import Mix
from rulelearning.models.mixture import Mixture
from rulelearning.models.parameters import Parameters, Values
from rulelearning.models.single_rule import SingleRule, stands_alone
from rulelearning.models.spec import Spec
from rulelearning.models.walker import Walker as Learner


def learner_of(mix: Mix, streams: Streams, variant: Ints | None = None) -> learner.Learner:
    return (SingleRule if stands_alone(mix) else Mixture)(mix, streams, variant)


class Scored(NamedTuple):
    loglik: float
    scores: Floats
    """[unit, slot]: each unit's slopes. A unit is a cell, or a whole subject where there are types."""
    jacobian: Floats
    """[slot, parameter]."""

    @property
    def gradient(self) -> Floats:
        return np.asarray(np.ones(len(self.scores)) @ self.scores @ self.jacobian)


def at_level(spec: Spec, data: Experiment) -> Spec:
    """The model at the level that it states, or else that the data call for."""
    return replace(spec, level=spec.default_level(data.feedback, data.anonymous))


class Likelihood:
    """Its methods take working values, and may be called from several threads."""

    def __init__(self, spec: Spec, streams: Streams) -> None:
        self.spec, self.streams = replace(spec, level=streams.level), streams
        self.parameters = Parameters(self.spec, streams.sides)
        self.learners = [Learner(layout, streams) for layout in self.parameters.layouts]
        self._chosen = streams.counts.sum(axis=1, keepdims=True)
        cells, actions = streams.counts.shape
        self._fisher = streams.level == "population" and actions <= 10 and cells < 5000

    @classmethod
    def of(cls, spec: Spec, data: Experiment) -> Likelihood:
        return cls(spec, cut(data, spec.default_level(data.feedback, data.anonymous), spec.rescale))

    @property
    def work(self) -> int:
        """A measure of the kernel's time for one evaluation: about 40 ns to the unit."""
        return len(self.streams.side) * sum(len(learner.plan.digits) + 4 for learner in self.learners)

    def by_stream(self, cells: Floats) -> Floats:
        return np.add.reduceat(cells, self.streams.starts[:-1])

    def by_session(self, streams: Floats) -> Floats:
        return np.add.reduceat(streams, np.flatnonzero(np.diff(self.streams.session, prepend=-1)))

    def _weigh_types(self, working: Floats, logliks: Floats) -> tuple[Floats, Floats]:
        """From each type's log-likelihood [type, …], the mixture's and each type's posterior."""
        with np.errstate(divide="ignore", invalid="ignore"):
            joint = logliks + np.log(self.parameters.type_shares(working))[:, None]
            total = np.logaddexp.reduce(joint)
            return total, np.nan_to_num(np.exp(joint - total))

    def posterior(self, working: Floats, jobs: int = 1) -> tuple[Floats, Floats]:
        """Each stream's log-likelihood, and the probability [type, stream] of each type."""
        parts = zip(self.learners, self.parameters.slices, strict=True)
        logliks = [self.by_stream(learner.walk(working[part], jobs=jobs).terms) for learner, part in parts]
        return self._weigh_types(working, np.array(logliks))

    def loglik(self, working: Floats, jobs: int = 1) -> float:
        if len(self.learners) == 1:
            return float(self.learners[0].walk(working, jobs=jobs).terms.sum())
        return float(self.posterior(working, jobs)[0].sum())

    def scored(self, working: Floats, jobs: int = 1) -> Scored:
        if len(self.learners) == 1:
            out = self.learners[0].score(working, jobs)
            return Scored(float(out.terms.sum()), out.scores[:, 0], self.learners[0].layout.jacobian(working))
        parts = list(zip(self.learners, self.parameters.slices, strict=True))
        outs = [learner.score(working[part], jobs) for learner, part in parts]
        total, posterior = self._weigh_types(working, np.array([self.by_stream(out.terms) for out in outs]))
        scores = [
            weight[:, None] * (self.by_stream(out.scores[:, 0]) @ learner.layout.jacobian(working[part]))
            for weight, out, (learner, part) in zip(posterior, outs, parts, strict=True)
        ]
        by_share = posterior.T / np.maximum(self.parameters.type_shares(working), 1e-300)
        scores.append(by_share[:, :-1] - by_share[:, -1:])
        return Scored(float(total.sum()), np.hstack(scores), np.eye(len(working)))

    def _with_roots(self, working: Floats, jobs: int, outer: bool) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its gradient, and rows, in the data's order, whose outer products sum to the information.

        The information is Fisher's where that is worth a pass over the rules for each action. For single
        choices the outer product of their scores is cheaper, and leads to higher peaks; `outer` asks for it.
        """
        counts, learner = self.streams.counts, self.learners[0]
        if outer or not self._fisher:
            loglik, scores, jacobian = scored = self.scored(working, jobs)
            return loglik, scored.gradient, scores @ jacobian
        out = learner.score(working, jobs, by_action=True)
        slopes = out.scores.reshape(counts.size, -1) @ learner.layout.jacobian(working)
        expected = (out.predictions * self._chosen).reshape(-1, 1)
        return float(out.terms.sum()), counts.ravel() @ slopes, slopes * np.sqrt(expected)

    def curvature(self, working: Floats, jobs: int = 1, outer: bool = False) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its gradient, and the information, which stands for minus its Hessian."""
        loglik, gradient, roots = self._with_roots(working, jobs, outer)
        return loglik, gradient, roots.T @ roots

    def session_information(self, working: Floats) -> Floats:
        """[session, parameter, parameter]."""
        roots = self._with_roots(working, 1, False)[2]
        firsts = np.flatnonzero(np.diff(self.streams.session)) + 1
        if len(self.learners) == 1:
            firsts = self.streams.starts[firsts] * (len(roots) // len(self.streams.counts))
        return np.array([own.T @ own for own in np.split(roots, firsts)])

    def session_logliks(self, working: Floats) -> Floats:
        return self.by_session(self.posterior(working)[0])

    def session_scores(self, working: Floats, jobs: int = 1) -> Floats:
        """[session, parameter]."""
        _, scores, jacobian = self.scored(working, jobs)
        return self.by_session(self.by_stream(scores) if len(self.learners) == 1 else scores) @ jacobian

    def with_gradient(self, working: Floats, jobs: int = 1) -> tuple[float, Floats]:
        """The log-likelihood and its slopes; at a mass of 0, the slope on leaving it."""
        scored, inside = self.scored(working, jobs), working.copy()
        gradient = scored.gradient
        for group in self.parameters.mass_groups:
            masses = [float(working[i]) for i in group]
            if 0 in masses or sum(masses) > 1 - ROUNDING:
                inside[group] = np.maximum(masses, 1e-30) * (1 - 1e-11)
                gradient[group] = self.scored(inside, jobs).gradient[group]
        return scored.loglik, gradient

    def predictions(self, working: Floats, jobs: int = 1) -> Floats:
        """p̂ in each cell. Types are weighed by their posterior given the periods before it."""
        parts = zip(self.learners, self.parameters.slices, strict=True)
        outs = [learner.walk(working[part], jobs=jobs) for learner, part in parts]
        if len(outs) == 1:
            return outs[0].predictions
        past = np.zeros((len(outs), len(self.streams.side)))
        terms = np.array([out.terms for out in outs])
        for cells in places_by(self.streams.time)[1:]:
            past[:, cells] = past[:, cells - 1] + terms[:, cells - 1]
        posterior = self._weigh_types(working, past)[1]
        return np.asarray(np.einsum("kc,kcj->cj", posterior, np.array([out.predictions for out in outs])))

    def has_effect(self, working: Floats, place: int) -> bool:
        """Whether other values of one parameter change any prediction of the choices that were made."""
        bounds, made = self.parameters.bounds[self.parameters.names[place]], self.streams.counts.any(axis=1)
        high = bounds.high
        if bounds.kind == "mass":
            group = self.parameters.mass_group(place)
            high = max(1 - working[group].sum() + working[place], 0)
        base, other = self.predictions(working)[made], working.copy()
        for other[place] in (bounds.low + 0.13 * (high - bounds.low), bounds.low, high):
            if np.abs(self.predictions(other)[made] - base).max(initial=0) > 1e-11:
                return True
        return False

    def working(self, values: Values) -> tuple[list[float], Floats]:
        """Users' values in order, and as working values. Only those without effect may be left out."""
        public, blanks = self.parameters.public(values)
        working = self.parameters.to_working(public)
        if blanks:
            self.parameters.refuse_blanks(self.needed(working, blanks), "these data")
        return public, working

    def needed(self, working: Floats, blanks: list[int]) -> list[int]:
        """Those of the parameters without a value that have an effect."""
        for layout, part in zip(self.parameters.layouts, self.parameters.slices, strict=True):
            if layout.scales_gain and working[part][layout.index["beta0"]] == 1:
                # The gain is then 0, whatever beta1 is.
                blanks = [i for i in blanks if i != part.start + layout.index["beta1"]]
        return [i for i in blanks if self.has_effect(working, i)]
