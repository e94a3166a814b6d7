"""What a replicate gives: numbers, or the reason why it failed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.parallel import Failure

Outcome = list[float] | Failure


def to_stored(outcome: Outcome) -> list[float | str] | str:
    """For strict JSON, whose null already stands for NaN, an infinity is spelt out."""
    return outcome.reason if isinstance(outcome, Failure) else [str(x) if math.isinf(x) else x for x in outcome]


def from_stored(row: Any) -> Outcome:
    return Failure(row) if isinstance(row, str) else [math.nan if x is None else float(x) for x in row]


def failures_of(outcomes: Sequence[Outcome]) -> dict[int, str]:
    return {number: outcome.reason for number, outcome in enumerate(outcomes) if isinstance(outcome, Failure)}


def columns_of(outcomes: Sequence[Outcome], width: int) -> Floats:
    """[entry, replicate], with NaN for each failure."""
    rows = [[math.nan] * width if isinstance(outcome, Failure) else outcome for outcome in outcomes]
    return np.array(rows).reshape(len(rows), width).T
