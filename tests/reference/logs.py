"""Probabilities as logarithms, where ln 0 = -inf is an ordinary value."""

import numpy as np


def ln(x):
    with np.errstate(divide="ignore"):
        return np.log(x)


def logsumexp(x, axis=0):
    """As SciPy's, whose overhead per call would make the reference unfairly slow in benchmarks."""
    top = x.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    return ln(np.exp(x - top).sum(axis)) + top.squeeze(axis)


def log_softmax(x):
    """Normalised along the first axis."""
    x = x - x.max(0)
    return x - np.log(np.exp(x).sum(0))


def uniform(n):
    return np.full(n, 1 / n)
