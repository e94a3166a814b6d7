"""A parameter's bounds, and where to look for it."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

from rulelearning.core.errors import ModelError

SMALLEST_MASS = 1e-6

Kind = Literal["plain", "nu", "theta", "sigma", "beta0", "gain", "tau", "mass", "shift", "sd"]


@dataclass(frozen=True)
class Parameter:
    """A number between `low` and `high`, such as `Parameter(0, 1, "weight of the latest period")`."""

    low: float
    high: float
    meaning: str = ""
    _: KW_ONLY
    symbol: str = ""
    """Its sign in a paper's table, such as "λ" or "N_0", where `_` begins a subscript."""
    likely: tuple[float, float] | None = None
    """Where searches start; the whole range by default."""
    log_from: float | None = None
    """For a range of several orders of magnitude: search on a log scale from this far above `low`.

    If it is negative, the scale runs down from `high`.
    """
    per_payoff: bool = False
    """True if it multiplies payoffs. The numbers above are then divided by the range of the payoffs."""
    kind: Kind = "plain"
    """Its part in a built-in model, where the search or the results treat that specially."""

    def __post_init__(self) -> None:
        try:
            low, high = self.likely or (self.low, self.high)
            ordered = -math.inf < self.low <= low < high <= self.high < math.inf
        except (TypeError, ValueError):
            ordered = False
        if not ordered:
            raise ModelError(
                f"A parameter has the bounds {self.low!r} and {self.high!r}, and likely={self.likely}. "
                "Give finite bounds, the lower one first, and a likely range between them."
            )
        if not isinstance(self.symbol, str):
            raise ModelError(f'A parameter has the symbol {self.symbol!r}. Give text, such as "λ" or "N_0".')

    def for_payoffs(self, span: float) -> Parameter:
        """The bounds in games whose payoffs have this range."""
        return self.scaled(1 / span) if self.per_payoff else self

    def scaled(self, factor: float) -> Parameter:
        return replace(
            self,
            low=self.low * factor,
            high=self.high * factor,
            likely=self.likely and (self.likely[0] * factor, self.likely[1] * factor),
            log_from=self.log_from and self.log_from * factor,
            per_payoff=False,
        )

    def inside(self, share: float = 0.382) -> float:
        """The value that is this far through the likely range."""
        low, high = self.likely or (self.low, self.high)
        return low + share * (high - low)


def mass(meaning: str, symbol: str = "") -> Parameter:
    return Parameter(0, 1, meaning, symbol=symbol, kind="mass")


def precision(meaning: str) -> Parameter:
    """A logit's λ."""
    return Parameter(0, 1000, meaning, symbol="λ", likely=(1, 20), log_from=1, per_payoff=True)
