"""What a set of rules does on streams. All that lies above it knows only this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from rulelearning.core.arrays import Floats, Ints

By = Literal["lane", "cell", "action"]


class Evaluation(NamedTuple):
    """By lane, or by cell of the lanes, end to end. What was not asked for may be empty."""

    terms: Floats
    """Σ n ln p̂."""
    scores: Floats
    """[…, variant, parameter]: the terms' derivatives. By action, [cell, action, variant, parameter]: those of ln p̂."""
    predictions: Floats
    """[cell, action]: p̂. It is given by action, and by cell where no gradient is wanted."""


class Learner(Protocol):
    """A *lane* is a stream at one set of values. A stream has several *variants* where those change between its runs.

    Values are [lane or 1, variant, parameter], in users' units, but with the gain in place of β1.
    """

    @property
    def work(self) -> int:
        """The time of one pass over all streams, in units of about 40 ns."""

    @property
    def untraced(self) -> tuple[str, ...]:
        """A sentence for each rule that could not be compiled."""

    def evaluate(
        self,
        values: Floats,
        lanes: Ints,
        *,
        gradient: bool = False,
        by: By = "lane",
        precise: bool = True,
        jobs: int = 1,
    ) -> Evaluation:
        """`lanes` holds each lane's stream. Threads may call this at once."""

    def player(self, values: Floats) -> Callable[[int], Floats]:
        """For simulation: p̂ of the cells at each time in turn, once the time before it has been filled in."""
