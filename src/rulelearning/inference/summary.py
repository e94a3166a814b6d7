"""The inference that comes with every fit."""

from rulelearning.core.parallel import running
from rulelearning.estimation.fit import Fit, Summary
from rulelearning.inference import covariance
from rulelearning.inference.effects import effects
from rulelearning.inference.hypotheses import test
from rulelearning.inference.score import differing_subjects

PLAINLY = 0.01
"""Below this p-value, a pooled fit says that its subjects differ."""


def summarise(fit: Fit) -> Summary:
    with running(fit.likelihood.jobs, None, False) as workers:
        tests = {column: test(fit, f"no-{column}", 0, fit.seed, workers, None) for column in fit.model.columns}
        differing = differing_subjects(fit)
        return Summary(
            errors=covariance.standard_errors(fit),
            confounded=covariance.confounded(fit),
            effects=effects(fit),
            tests={
                column: {"p": own.p_value, "least": own.least_p_value, "method": own.method}
                for column, own in tests.items()
            },
            spread={str(name): dict(row) for name, row in fit.spread().iterrows()} if fit.model.random_unit else {},
            differing=dict([differing]) if differing and differing[1] < PLAINLY else {},
        )
