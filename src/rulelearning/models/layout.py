"""From a model's parameters to the kernel's slots.

Parameters have *working* values, on which the likelihood is smooth: a grid's ν̄ is its height, and `beta1`
is the gain. All others are as users see them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulelearning.core.arrays import Floats, Ints
from rulelearning.core.errors import ModelError
from rulelearning.data.streams import MOST_NUMBERS
from rulelearning.engine import inputs
from rulelearning.engine.simd import PIECE
from rulelearning.games.side import Side
from rulelearning.models.mix import Mix, engine_parameters
from rulelearning.parameters.parameter import SMALLEST_MASS
from rulelearning.rules.families.evidence import Forecaster, level1, level2
from rulelearning.rules.rule import LogitRule

_FIXED_SLOTS = {
    "beta0": inputs.BETA0,
    "beta1": inputs.GAIN,
    "tau": inputs.TAU,
    "sigma": inputs.SIGMA,
    "theta": inputs.THETA,
}
_KINDS = {"nu0": inputs.HERD, "nu1": inputs.LEVEL1, "nu2": inputs.LEVEL2, "nu3": inputs.NASH}
ROUNDING = 1e-12
"""How far a sum of masses may be from 1 and still be 1."""


class Layout:
    """One set of rules in one set of games."""

    def __init__(self, mix: Mix, sides: Sequence[Side]) -> None:
        self.mix, base, grid = mix, mix.base, mix.grid
        actions = max(len(side.actions) for side in sides)
        span = max(side.high - side.low for side in sides)
        self.public = {name: p.for_payoffs(span) for name, p in mix.parameters(actions).items()}
        self.parameters = {
            name: replace(p, high=grid.size - 1) if p.kind == "nu" else p for name, p in self.public.items()
        }
        """The working values' bounds."""
        self.index = {name: i for i, name in enumerate(self.parameters)}
        self.masses = [i for i, p in enumerate(self.parameters.values()) if p.kind == "mass"]
        self.typical = self.typical_of_type(0)
        self.has_grid, self.scales_gain = base.grid, base.gain == "(1 - beta0) beta1"

        self.theta_steps = grid.thetas - 1 if base.grid and base.theta else 0
        lanes = -(-(self.theta_steps + 2) // PIECE) * PIECE
        self.thetas = tuple(i / max(self.theta_steps, 1) if i <= self.theta_steps else 0.0 for i in range(lanes))
        given = {f"nu_{name}": evidence for name, evidence in mix.evidence.items() if base.grid}
        if not all(side.linear for side in sides):
            # The kernel knows only matrices.
            given |= {name: kind for name, kind in (("nu1", level1), ("nu2", level2)) if name in mix.axes}
        self.forecasters = [Forecaster(name[3:], kind, False) for name, kind in given.items()]
        self.kinds = [inputs.GIVEN + list(given).index(name) if name in given else _KINDS[name] for name in mix.axes]
        self.rules = [(rule, {name: self.parameters[name] for name in rule.for_actions(actions)}) for rule in mix.rules]

        self.mass_slots = inputs.AXES + 2 * len(mix.axes)
        self.slot = {name: slot for name, slot in _FIXED_SLOTS.items() if name in self._engine_names()}
        self.slot |= {name: inputs.AXES + 2 * axis + base.grid for axis, name in enumerate(mix.axes)}
        self._rest = self.mass_slots + (inputs.TABLED if base.rule else inputs.EVIDENCE_FAMILY)
        if base.herd:
            self.slot["delta_herd"] = self.mass_slots + inputs.HERD_FAMILY
        for family, rule in enumerate(mix.weighted, inputs.TABLED + bool(base.rule)):
            self.slot[rule.mass_name] = self.mass_slots + family
        own_slots = self.mass_slots + inputs.TABLED + len(mix.rules)
        others = [name for name in self.parameters if name not in self.slot]
        self.slot |= {name: slot for slot, name in enumerate(others, own_slots)}
        self._slots = [self.slot[name] for name in self.parameters]
        self._heights = [i for i, p in enumerate(self.parameters.values()) if p.kind == "nu"]
        self.n_slots = own_slots + len(others)
        self._defaults = [0.0] * self.n_slots
        self._defaults[inputs.BETA0] = self._defaults[inputs.SIGMA] = 1.0
        self._defaults[self.mass_slots : own_slots] = [-math.inf] * (own_slots - self.mass_slots)
        self._identity = np.zeros((self.n_slots, len(self._slots)))
        self._identity[self._slots, range(len(self._slots))] = 1

    def typical_of_type(self, number: int) -> Floats:
        """Unremarkable working values, which differ from one latent type to the next."""
        values = np.array([p.inside(0.382 + 0.071 * number) for p in self.parameters.values()])
        values[self.masses] = 1 / (len(self.masses) + 1.5 + number)
        return values

    def _engine_names(self) -> set[str]:
        return set(self.parameters) - {name for _, own in self.rules for name in own}

    def check_size(self, numbers: int) -> None:
        if numbers > 5 * MOST_NUMBERS:
            raise ModelError(
                f"On these data {self.mix.name} needs tables of {numbers:,} numbers, and the limit is "
                f"{5 * MOST_NUMBERS:,}. Use fewer sessions or rules, or the population level."
            )

    def slots(self, working: Floats) -> Floats:
        """The kernel's values."""
        own, values, rest = working.tolist(), self._defaults.copy(), 1.0
        for slot, value in zip(self._slots, own, strict=True):
            values[slot] = value
        for i in self._heights:
            values[self._slots[i] - 1] = self.mix.grid.nu(own[i])[0]
        for i in self.masses:
            values[self._slots[i]] = math.log(own[i]) if own[i] > 0 else -math.inf
            rest -= own[i]
        values[self._rest] = math.log(rest) if rest > ROUNDING / 10 else -math.inf
        return np.array(values)

    def jacobian(self, working: Floats) -> Floats:
        """The slots' slopes in the working values. A rule of mass 0 is gone, and adds none."""
        own, jacobian = working.tolist(), self._identity.copy()
        for i in self._heights:
            jacobian[self._slots[i] - 1, i] = self.mix.grid.nu(own[i])[1]
        rest = 1 - sum(own[i] for i in self.masses)
        for i in self.masses:
            jacobian[self._slots[i], i] = 1 / own[i] if own[i] > 0 else 0
            jacobian[self._rest, i] = -1 / rest if rest > ROUNDING / 10 else 0
        return jacobian

    def to_working(self, values: Sequence[float], prefix: str = "") -> Floats:
        """Users' values, checked against their bounds, as working values."""
        working = list(values)
        if self.scales_gain:
            working[self.index["beta1"]] *= max(1 - values[self.index["beta0"]], 0)
        for (name, p), value, checked in zip(self.public.items(), values, working, strict=True):
            if not p.low <= checked <= p.high + 1e-9 * (p.kind == "gain") or (p.kind == "gain" and value < 0):
                label = "(1 − beta0) × beta1" if p.kind == "gain" and self.scales_gain and value > 0 else name
                shown = checked if label != name else value
                raise ModelError(f"{prefix}{label} is {shown:.12g}. Give a value from {p.low:.12g} to {p.high:.12g}.")
        check_masses({prefix + name: values[i] for name, i in self.index.items() if i in self.masses})
        for i in self._heights:
            working[i] = self.mix.grid.height(working[i])
        return np.array(working, dtype=float)

    def to_public(self, working: Floats) -> list[float]:
        values: list[float] = working.tolist()
        for i in self._heights:
            values[i] = self.mix.grid.nu(values[i])[0]
        if self.scales_gain:
            forgetting = 1 - values[self.index["beta0"]]
            values[self.index["beta1"]] = values[self.index["beta1"]] / forgetting if forgetting else 0.0
        return values

    def public_slopes(self, values: Sequence[float], working: Floats, slopes: Floats) -> list[float]:
        """Slopes in the working values, as slopes in users' values."""
        public: list[float] = slopes.tolist()
        for i in self._heights:
            steep = values[i] == 0 and self.mix.grid.ratio > math.e and public[i] != 0
            public[i] = (
                math.copysign(math.inf, public[i]) if steep else public[i] / self.mix.grid.nu(float(working[i]))[1]
            )
        if self.scales_gain:
            beta0, beta1 = self.index["beta0"], self.index["beta1"]
            public[beta0] -= values[beta1] * public[beta1]
            public[beta1] *= 1 - values[beta0]
        return public

    def plan(self, members: Sequence[int], two_roles: bool) -> inputs.Plan:
        """The kernel's view of the model, given the size of each rule's family."""
        mix = self.mix
        rows: list[tuple[int, ...]] = []
        tangents: list[tuple[int, int]] = []
        for family, ((rule, own), size) in enumerate(zip(self.rules, members, strict=True), inputs.TABLED):
            level = [self.slot[name] for name in engine_parameters(rule)]
            theta2, tau = [*level, inputs.TAU][:2] if level else (-1, -1)
            for member in range(size):
                tangents += [(len(rows), self.slot[name]) for name in own]
                flags = isinstance(rule, LogitRule), rule.overrides("reward")
                rows.append((family, member if rule.per_action else -1, *flags, theta2, tau))
        places = list(itertools.product(range(mix.grid.size), repeat=len(mix.axes) - 1)) if self.has_grid else []
        return inputs.Plan(
            nus=mix.grid.nus,
            thetas=self.thetas,
            kinds=np.array(self.kinds, dtype=np.int64),
            digits=_matrix(places, max(len(mix.axes) - 1, 0)),
            rules=_matrix(rows, 6),
            tangents=_matrix(tangents, 2),
            theta_steps=self.theta_steps,
            fictitious=False,
            two_roles=two_roles,
            learns=mix.base.gain is not None,
        )


def _matrix(rows: Sequence[Sequence[int]], width: int) -> Ints:
    return np.array(rows, dtype=np.int64).reshape(len(rows), width)


def check_masses(masses: dict[str, float]) -> None:
    for name, value in masses.items():
        if not (value == 0 or SMALLEST_MASS * (1 - 1e-9) <= value <= 1):
            raise ModelError(f"{name} is {value:g}. Give 0, or a share from {SMALLEST_MASS:g} to 1.")
    if sum(masses.values()) > 1 + ROUNDING:
        raise ModelError(f"{' + '.join(masses)} is {sum(masses.values()):.13g}. Give shares that sum to 1 at most.")
