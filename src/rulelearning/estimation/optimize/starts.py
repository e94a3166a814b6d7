"""Where local searches start: anywhere, near a maximum, or at its neighbours on the grid."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.parameters.parameter import SMALLEST_MASS
from rulelearning.parameters.space import Space

_ANY = (-0.2, 1.2)
_REGIONS = [{"sigma": (-0.2, 0.45)}, {"sigma": (0, 0.25), "nu": (0, 0.8), "beta0": (0, 0.35), "gain": (0.6, 1.2)}]
"""Where wide starts fall in the cube, reaching past it so that many are on its faces. The narrowest maxima
have a small σ; a single subject's often have a long memory and a large gain as well."""
_NARROW = 0.2
"""Below this place on its axis, σ is under a third of a grid step."""


class Starts:
    """Each start is a vector of values, in which a mass may be exactly 0."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space, self.rng, grid = space, rng, space.parameters.layout.grid
        self._nus, self._thetas, self._sigmas, masses = (
            np.array([own == kind for own in space.kinds], dtype=bool) for kind in ("nu", "theta", "sigma", "mass")
        )
        self._masses = [place for place, is_mass in zip(space.places, masses, strict=True) if is_mass]
        self._regions = [np.reshape([own.get(kind, _ANY) for kind in space.kinds], (-1, 2)).T for own in _REGIONS]
        self._grid_step = self._nus / (grid.size - 1) + self._thetas / (grid.thetas - 1)

    def _values(self, point: Floats) -> Floats:
        return self.space.values(np.clip(point, 0, 1))[0]

    def _anywhere(self) -> Floats:
        low, high = self._regions[self.rng.integers(len(self._regions))]
        return np.asarray(np.clip(self.rng.uniform(low, high), 0, 1))

    def _on_grid(self, point: Floats) -> Floats:
        """With a small σ, the maxima lie beside the grid's rules, so half the starts go to the nearest of those."""
        if (point[self._sigmas] < _NARROW).any() and self.rng.random() < 0.5:
            axes = self._grid_step > 0
            point[axes] = np.round(point[axes] / self._grid_step[axes]) * self._grid_step[axes]
        return point

    def _with_zeros(self, values: Floats) -> Floats:
        values[[i for i in self._masses if values[i] <= SMALLEST_MASS and self.rng.random() < 0.5]] = 0
        return values

    def anywhere(self) -> Floats:
        return self._values(self._on_grid(self._anywhere()))

    def near(self, values: Floats, *, varied: bool) -> Floats:
        """A start that differs from a maximum in a few coordinates."""
        point, rng = self.space.point(values), self.rng
        moved = rng.permutation(len(point))[: rng.integers(1, 5)]
        fresh = np.where(rng.random(len(point)) < 0.5, self.space.draw(rng, 1)[0], self._anywhere())
        if varied and rng.random() < 0.3:
            # Quite another mean rule may be learned from in the same way.
            point[self._nus | self._thetas] = rng.random(len(point))[self._nus | self._thetas]
            point[self._sigmas] *= rng.integers(2)
            return self._with_zeros(self._values(self._on_grid(point)))
        if varied and self._thetas.any() and rng.random() < 0.35:
            # Level-2 evidence cuts θ̄ into steps, each with a maximum of its own, which large weights sharpen.
            point[self._nus] += max(rng.uniform(-0.75, 0.5), 0)
            point[self._thetas] = rng.random(self._thetas.sum())
            moved = moved[: rng.integers(2)]
        point[moved] = fresh[moved]
        return self._with_zeros(self._values(self._on_grid(np.clip(point, 0, 1))))

    def neighbours(self, values: Floats) -> Iterator[Floats]:
        """A grid step away along one axis or all those of ν, with a rule's mass handed on, or with a rule back."""
        point, zeros = self.space.point(values), [i for i in self._masses if values[i] == 0]
        for step in [*np.diag(self._grid_step), self._grid_step * self._nus]:
            for other in np.clip([point + step, point - step], 0, 1):
                if np.abs(other - point).max() > step.max() / 2:
                    (moved := self._values(other))[zeros] = 0
                    yield moved
        groups = self.space.parameters.mass_groups
        for i in self._masses:
            (changed := values.copy())[i] = 0 if values[i] else SMALLEST_MASS
            yield changed
            for j in self._masses if values[i] > 1000 * SMALLEST_MASS else ():
                if i != j and any(i in group and j in group for group in groups):
                    (changed := values.copy())[[i, j]] = 0, values[i] + values[j]
                    yield changed
