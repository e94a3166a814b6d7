"""A rule on streams, at values of each run's own."""

import numpy as np
import pytest
from models import own_rules
from models.cases import named
from numpy.testing import assert_allclose

from rulelearning.core.arrays import offsets, places_by
from rulelearning.data.feedback import cut
from rulelearning.rules.bound import bind
from rulelearning.rules.families.ewa import Ewa
from rulelearning.rules.families.simple import Constant, Inertia

RULES = [Ewa, Constant, Inertia, *own_rules.RULES]


def bound_on(kind, lab):
    rule, streams = kind(), cut(named(lab).data, "individual", True)
    parameters = {name: p.for_payoffs(100) for name, p in rule.for_actions(streams.counts.shape[1]).items()}
    shares = np.random.default_rng(0).random((len(streams.run_starts) - 1, len(parameters)))
    values = np.array([[p.inside(share) for p, share in zip(parameters.values(), row, strict=True)] for row in shares])
    return bind(rule, streams, parameters), values


@pytest.mark.parametrize("kind", RULES)
def test_runs_may_repeat_and_have_values_of_their_own(kind):
    bound, values = bound_on(kind, "ragged")
    runs = np.array([3, 3, 0, 7, 12, 1])
    together = bound.plays(values[:6], runs, gradient=True)
    starts = offsets(np.diff(bound.streams.run_starts)[runs])
    for i in range(6):
        alone = bound.plays(values[i : i + 1], runs[i : i + 1], gradient=True)
        for part, whole in zip(alone, together, strict=True):
            assert_allclose(whole[starts[i] : starts[i + 1]], part, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("lab", ["ragged", "two-roles"])
@pytest.mark.parametrize("kind", RULES)
def test_a_player_plays_as_the_likelihood_predicts(kind, lab):
    bound, values = bound_on(kind, lab)
    whole, player = bound.plays(values, np.arange(len(values))), bound.player(values)
    cells = places_by(bound.streams.time)
    for time in range(len(cells)):
        now = player(time)
        assert_allclose(now.play, whole.play[cells[time]], rtol=1e-11, atol=1e-13)
        if time and bound.has_reward:
            assert_allclose(now.reward, whole.reward[cells[time - 1]], rtol=1e-11)
