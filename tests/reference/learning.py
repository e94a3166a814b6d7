"""The law of motion and the likelihood."""

import numpy as np
import pandas as pd

from .logs import log_softmax, logsumexp
from .models import mixture
from .streams import streams


def follow(mix, stream):
    """For each period: ln p̂, and ln φ over all the rules, family by family."""
    families = mix.fresh()
    w = w1 = side = None
    for t, period in enumerate(stream):
        if period.opens_run:
            first = [np.log(mass) + family.first_weights(period.side) for _, mass, family in mix.members]
            if w is None:
                w = first
            else:
                old = zip(families, w, w1, first, strict=True)
                w = [family.carry(*weights, mix.tau, period.side is side) for family, *weights in old]
            w1, side = first, period.side
            for family in families:
                family.start(side)

        ends = {
            "session": t + 1 == len(stream),
            "run": t + 1 == len(stream) or stream[t + 1].opens_run,
            None: False,
        }
        present = [np.full_like(v, -np.inf) if ends[f.omit_last] else v for f, v in zip(families, w, strict=True)]
        log_phi = log_softmax(np.concatenate(present))
        plays = [family.play() for family in families]
        yield (
            logsumexp(log_phi + np.hstack(plays), axis=1),
            np.split(log_phi, np.cumsum([len(v) for v in w[:-1]], dtype=int)),
        )

        if period.u is not None:
            for family in families:
                family.u = period.u
            g = [family.reinforcement(period.u @ np.exp(play)) for family, play in zip(families, plays, strict=True)]
            w = [mix.beta0 * v + mix.gain * earned for v, earned in zip(w, g, strict=True)]
        for family in families:
            family.update(period)


def likelihood(frame, games, model, *, level, rescale=True, feedback="session", grid=None):
    """The log-likelihood as a function of the parameters, with the streams cut once."""
    cut = streams(frame, games, level=level, rescale=rescale, feedback=feedback)

    def evaluate(params):
        mix = mixture(model, params, grid)
        total = 0.0
        for stream in cut:
            for period, (log_p, _) in zip(stream, follow(mix, stream), strict=True):
                chosen = period.n > 0
                total += period.n[chosen] @ log_p[chosen]
        return float(total)

    return evaluate


def loglik(frame, games, model, params, *, level, rescale=True, feedback="session", grid=None):
    return likelihood(frame, games, model, level=level, rescale=rescale, feedback=feedback, grid=grid)(params)


def predictions(frame, games, model, params, *, level, rescale=True, feedback="session", grid=None):
    """p̂ as one [period, action] array per stream, with 0 for an action that the period's game lacks."""
    mix = mixture(model, params, grid)
    found = []
    for stream in streams(frame, games, level=level, rescale=rescale, feedback=feedback):
        table = np.zeros((len(stream), max(period.side.J for period in stream)))
        for row, (log_p, _) in zip(table, follow(mix, stream), strict=True):
            row[: len(log_p)] = np.exp(log_p)
        found.append(table)
    return found


def propensities(frame, games, model, params, *, level, rescale=True, feedback="session", grid=None):
    """φ as one table per stream, with a row for each period and rule.

    The columns are `t` (from 0), `family`, `phi`, `nu0` to `nu3` and `theta`; a rule that lacks one has NaN.
    """
    mix = mixture(model, params, grid)
    columns = ["t", "family", "phi", "nu0", "nu1", "nu2", "nu3", "theta"]
    found = []
    for stream in streams(frame, games, level=level, rescale=rescale, feedback=feedback):
        pieces = [
            pd.DataFrame({"t": t, "family": name, "phi": np.exp(log_phi)} | family.describe())
            for t, (_, by_family) in enumerate(follow(mix, stream))
            for (name, _, family), log_phi in zip(mix.members, by_family, strict=True)
        ]
        found.append(pd.concat(pieces, ignore_index=True).reindex(columns=columns))
    return found
