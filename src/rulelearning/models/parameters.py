"""A whole model's parameters as one vector: each type's in turn, then the types' shares."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import ModelError
from rulelearning.core.words import listing, suggestion
from rulelearning.games.side import Side
from rulelearning.models.layout import ROUNDING, Layout, check_masses
from rulelearning.models.spec import Spec, named_parameters, type_prefixes
from rulelearning.parameters.parameter import Parameter

Values = Mapping[str, Any]
"""Parameters by name, as users give them. NaN or None stands for one that has no effect."""


class Parameters:
    def __init__(self, spec: Spec, sides: Sequence[Side]) -> None:
        self.spec = spec
        self.actions = max(len(side.actions) for side in sides)
        self.layouts = [Layout(mix, sides) for mix in spec.types]
        self.prefixes = type_prefixes(spec)
        self.bounds: dict[str, Parameter] = {}
        """Of the working values."""
        self.slices: list[slice] = []
        self.mass_groups: list[list[int]] = []
        """The masses in each group sum to 1 at most."""
        for prefix, layout in zip(self.prefixes, self.layouts, strict=True):
            start = len(self.bounds)
            self.bounds |= {prefix + name: parameter for name, parameter in layout.parameters.items()}
            self.slices.append(slice(start, len(self.bounds)))
            self.mass_groups.append([start + i for i in layout.masses])
        self.shares = slice(len(self.bounds), len(self.bounds) + len(spec.types) - 1)
        self.bounds |= dict(list(named_parameters(spec, self.actions).items())[self.shares])
        self.mass_groups.append(list(range(self.shares.start, self.shares.stop)))
        self.names = list(self.bounds)
        even = np.full(len(spec.types) - 1, 1 / len(spec.types))
        unlike = [layout.typical_of_type(k) for k, layout in enumerate(self.layouts)]
        self.typical = np.concatenate([*unlike, even])
        """Working values at which every parameter that can have an effect has one."""

    def limits(self) -> dict[str, tuple[float, float]]:
        """The bounds of users' values."""
        limits = dict.fromkeys(self.names, (0.0, 1.0))
        for layout, prefix in zip(self.layouts, self.prefixes, strict=True):
            limits |= {prefix + name: (p.low, p.high) for name, p in layout.public.items()}
            if layout.scales_gain:
                limits[prefix + "beta1"] = 0.0, math.inf
        return limits

    def mass_group(self, place: int) -> list[int]:
        return next(group for group in self.mass_groups if place in group)

    def type_shares(self, working: Floats) -> Floats:
        shares = working[self.shares]
        return np.append(shares, rest if (rest := 1 - shares.sum()) > ROUNDING else 0.0)

    def numbers(self, values: Values) -> dict[str, float]:
        """The values as floats, refusing unknown names."""
        if not hasattr(values, "items"):
            raise ModelError(
                f"The parameters are of type {type(values).__name__}. Give a mapping of names to values, "
                "such as fit.params."
            )
        numbers = {}
        for name, value in values.items():
            if name not in self.bounds:
                raise ModelError(f'{self.spec.name} has no parameter "{name}". {suggestion(str(name), self.names)}')
            try:
                numbers[name] = math.nan if value is None else float(value)
            except (TypeError, ValueError):
                raise ModelError(f"{name} is {value!r}. Give a number.") from None
        return numbers

    def public(self, values: Values) -> tuple[list[float], list[int]]:
        """The values in order, with a stand-in for each that is NaN or not given, and the places of those."""
        numbers = self.numbers(values)
        public = [numbers.get(name, math.nan) for name in self.names]
        blanks = [i for i, value in enumerate(public) if math.isnan(value)]
        for i in blanks:
            bounds = self.bounds[self.names[i]]
            public[i] = bounds.inside() if bounds.kind not in ("nu", "gain", "mass") else float(bounds.low)
        return public, blanks

    def to_working(self, public: Sequence[float]) -> Floats:
        parts = zip(self.layouts, self.slices, self.prefixes, strict=True)
        working = [layout.to_working(public[part], prefix) for layout, part, prefix in parts]
        if len(working) == 1:
            return working[0]
        check_masses(dict(zip(self.names[self.shares], public[self.shares], strict=True)))
        return np.concatenate([*working, public[self.shares]])

    def unchecked(self, values: Values) -> Floats:
        """Working values, with a stand-in for any that is not given, whether or not it has an effect."""
        return self.to_working(self.public(values)[0])

    def named(self, working: Floats) -> dict[str, float]:
        """Users' values by name."""
        return dict(zip(self.names, self.to_public(working), strict=True))

    def to_public(self, working: Floats) -> list[float]:
        parts = zip(self.layouts, self.slices, strict=True)
        return [x for layout, part in parts for x in layout.to_public(working[part])] + list(
            working[self.shares].tolist()
        )

    def public_slopes(self, public: Sequence[float], working: Floats, slopes: Floats) -> list[float]:
        parts = zip(self.layouts, self.slices, strict=True)
        own = [x for layout, part in parts for x in layout.public_slopes(public[part], working[part], slopes[part])]
        return own + list(slopes[self.shares].tolist())

    def refuse_blanks(self, places: Sequence[int], where: str) -> None:
        if places:
            names = listing(self.names[i] for i in places)
            raise ModelError(f"{self.spec.name} needs a value for {names} in {where}. Add it to the parameters.")
