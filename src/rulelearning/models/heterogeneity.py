"""Heterogeneity is a weighted sum over candidates: a unit's likelihood is Σ weight × exp(LL at a candidate's values).

A pooled model has one candidate, latent types are K, and random coefficients are the nodes of an integral.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats, Ints

_POOL = 64
"""Units take their points from this many independent sets, so that their errors tend to cancel."""


def weigh(logliks: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
    """Over the candidates on the last axis: the log of the weighted sum, and each one's posterior probability."""
    joint = logliks + log_weights
    top = joint.max(axis=-1, keepdims=True)
    terms = np.exp(joint - np.maximum(top, -1e300))
    total = np.maximum(terms.sum(axis=-1, keepdims=True), 1e-300)
    return (top + np.log(total))[..., 0], terms / total


@functools.lru_cache(maxsize=8)
def _points(sets: int, count: int, dimensions: int, seed: int) -> tuple[Floats, Floats]:
    """Quasi-random draws [set, point, dimension] of Student's t with 4 degrees, and their log density."""
    rng = seeds.generator(seed, "nodes", count)
    if dimensions == 1:
        uniform = (np.arange(count)[:, None] + rng.random((sets, 1, 1))) / count
    else:
        from scipy.stats import qmc

        bits = (qmc.Sobol(dimensions, bits=30, rng=rng).random(count) * 2**30).astype(np.int64)
        uniform = ((bits ^ rng.integers(2**30, size=(sets, 1, dimensions))) + 0.5) / 2**30
    root = np.sqrt(4 * uniform * (1 - uniform))
    draws = 2 * np.sign(uniform - 0.5) * np.sqrt(np.maximum(np.cos(np.arccos(root) / 3) / root - 1, 0))
    return draws, (math.log(3 / 8) - 2.5 * np.log1p(draws**2 / 4)).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Adaptive importance sampling (Oh and Berger 1992) on quasi-random points about each unit's posterior.

    The proposal's heavy tails reach a posterior's other modes.
    """

    mean: Floats
    """[unit, dimension]."""
    root: Floats
    """[unit, dimension, dimension]: a Cholesky factor of the posterior's covariance."""
    count: int
    seed: int = 0

    @classmethod
    def prior(cls, units: int, dimensions: int, count: int, seed: int = 0) -> Nodes:
        return cls(np.zeros((units, dimensions)), np.tile(np.eye(dimensions), (units, 1, 1)), count, seed)

    def unadapted(self, count: int) -> Nodes:
        return Nodes.prior(len(self.mean), self.mean.shape[1], count, self.seed)

    def at(self, units: Ints) -> tuple[Floats, Floats]:
        """Standard normal shifts [unit, node, dimension], and their log weights [unit, node]."""
        dimensions = self.mean.shape[1]
        if self.count == 1:
            return np.zeros((len(units), 1, dimensions)), np.zeros((len(units), 1))
        sets = min(_POOL, len(self.mean), max(2**19 // self.count, 1))
        draws, log_density = _points(sets, self.count, dimensions, self.seed)
        root = self.root[units]
        z = self.mean[units, None] + draws[units % sets] @ root.transpose(0, 2, 1)
        log_volume = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1, keepdims=True) - math.log(self.count)
        log_prior = -0.5 * (np.einsum("unk,unk->un", z, z) + dimensions * math.log(2 * math.pi))
        return z, log_prior - log_density[units % sets] + log_volume

    def moments(self, units: Ints, z: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        """The next proposal for these units. Where few nodes hold the weight, it is the last one, narrowed."""
        mean = np.einsum("un,unk->uk", posterior, z)
        centred, size = z - mean[:, None], 1 / np.maximum((posterior**2).sum(axis=1), 1e-9)[:, None, None]
        measured, root = (centred * posterior[..., None]).transpose(0, 2, 1) @ centred, self.root[units]
        trust = size / (size + z.shape[2] + 1)
        covariance = trust * measured + (1 - trust) * 0.5 * root @ root.transpose(0, 2, 1)
        return mean, np.linalg.cholesky(covariance + 1e-10 * np.eye(z.shape[2]))

    def moved(self, units: Ints, mean: Floats, root: Floats) -> Nodes:
        new = replace(self, mean=self.mean.copy(), root=self.root.copy())
        new.mean[units], new.root[units] = mean, root
        return new
