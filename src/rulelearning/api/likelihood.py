"""A model's likelihood on some data, as users call it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rulelearning.api.arguments import within
from rulelearning.core.errors import ModelError
from rulelearning.core.parallel import Workers
from rulelearning.data.streams import Level
from rulelearning.models import learned, likelihood
from rulelearning.models.parameters import Values

if TYPE_CHECKING:
    import pandas as pd


class Likelihood:
    """Call it with any mapping of names to values. A parameter without effect may be NaN or left out."""

    def __init__(self, inner: likelihood.Likelihood, jobs: int | None = None) -> None:
        self._inner, self._jobs = inner, Workers(jobs).count

    def __repr__(self) -> str:
        return f"<Likelihood of {self._inner.spec.name}, {self.level} level>"

    @property
    def level(self) -> Level:
        return self._inner.streams.level

    def __call__(self, params: Values) -> float:
        """The log-likelihood."""
        return self._inner.loglik(self._inner.working(params)[1], self._jobs)

    def with_gradient(self, params: Values) -> tuple[float, dict[str, float]]:
        """The log-likelihood and its slope in each parameter. That in a grid's ν̄ is infinite at 0."""
        public, working = self._inner.working(params)
        loglik, slopes = self._inner.with_gradient(working, self._jobs)
        parameters = self._inner.parameters
        return loglik, dict(zip(parameters.names, parameters.public_slopes(public, working, slopes), strict=True))

    def predict(self, params: Values) -> pd.DataFrame:
        """The probability of each action (a column) for each stream and period (a row)."""
        return learned.by_action(
            self._inner.streams, self._inner.predictions(self._inner.working(params)[1], self._jobs)
        )

    def propensities(self, params: Values, by: learned.By = "family", *, session: str | None = None) -> pd.DataFrame:
        """The probability φ of each family of rules by period, or, in a long table, of each rule.

        `by="kind"` splits the grid's rules by the evidence that they weigh most.
        """
        tables = {"family": learned.family_shares, "kind": learned.kind_shares, "rule": learned.rule_shares}
        if by not in tables:
            raise ModelError(f'Cannot give propensities by "{by}". Choose "family", "kind" or "rule".')
        return tables[by](self._within(session), self._inner.working(params)[1])

    def dominant_mode(self, params: Values, *, session: str | None = None) -> pd.DataFrame:
        """By period, the mean weights of the evidence rules at least half as likely as the likeliest."""
        return learned.dominant_mode(self._within(session), self._inner.working(params)[1])

    def _within(self, session: str | None) -> likelihood.Likelihood:
        if session is None:
            return self._inner
        return likelihood.Likelihood.of(self._inner.spec, within(self._inner.streams.data, session))
