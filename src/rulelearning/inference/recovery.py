"""Model recovery: which model wins on data that each of them simulates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.errors import ModelError
from rulelearning.data.design import Design
from rulelearning.inference.comparison import at_one_level, check_distinct
from rulelearning.inference.fitting import fit
from rulelearning.inference.generator import Generator
from rulelearning.inference.outcomes import columns_of, failures_of
from rulelearning.inference.planning import pilot_run
from rulelearning.inference.replicates import Runner, check_count
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.parameters import Values
from rulelearning.models.spec import Spec


@dataclass(frozen=True)
class _Tournament:
    generators: Sequence[Generator]
    criterion: str
    seed: int

    def __call__(self, number: int) -> list[float]:
        replicate, source = divmod(number, len(self.generators))
        data = self.generators[source](seeds.generator(self.seed, "recovery", source, replicate))
        # No model starts from the truth, which would favour the one that made the data.
        fits = [fit(Likelihood.of(rival.spec, data), seed=self.seed, effort=0.35) for rival in self.generators]
        return [getattr(estimate, self.criterion) for estimate in fits]


def model_recovery(
    design: Design,
    candidates: Sequence[tuple[Spec, Values]],
    *,
    replicates: int,
    criterion: str,
    seed: int,
    runner: Runner,
) -> pd.DataFrame:
    """For data from each model (a row), the share of experiments in which each model (a column) wins."""
    check_count(replicates, "replicates")
    if criterion not in ("aic", "bic"):
        raise ModelError(f'The criterion is "{criterion}". Choose "aic" or "bic".')
    check_distinct([spec for spec, _ in candidates])
    specs = at_one_level([spec for spec, _ in candidates], design.feedback, False)
    pilots = [pilot_run(spec, design, values, seed) for spec, (_, values) in zip(specs, candidates, strict=True)]
    identity: Mapping[str, Any] = {"models": [pilot[2] for pilot in pilots], "criterion": criterion, "seed": seed}
    outcomes = runner.run(
        _Tournament([p[1] for p in pilots], criterion, seed), replicates * len(specs), "Model recovery", identity
    )
    scores = columns_of(outcomes, len(specs)).T
    winners = pd.DataFrame(scores <= scores.min(axis=1, keepdims=True) + 1e-6)
    shares = winners.div(winners.sum(axis=1), axis=0).groupby(np.arange(len(scores)) % len(specs)).mean()
    names = [spec.name for spec in specs]
    table = shares.set_axis(pd.Index(names, name="simulated from")).set_axis(pd.Index(names, name="wins"), axis=1)
    table.attrs = {
        "level": specs[0].level,
        "criterion": criterion,
        "replicates": replicates,
        "failures": failures_of(outcomes),
    }
    return table
