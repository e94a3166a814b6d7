"""How long a search goes on."""

from __future__ import annotations

from typing import NamedTuple

from rulelearning.inference.climb import ROUGH
from rulelearning.models.likelihood import Likelihood

_TINY = 2000
"""Grid models with less work than this have the roughest surfaces and the cheapest climbs, so they get more."""
_AMPLE = 15_000
"""With less work than this, a grid model can hide a peak from first starts that all agree."""


class Effort(NamedTuple):
    first: int
    """Starts in the likely ranges. If nearly all agree, the surface is smooth, and only a few hops follow."""
    wide: int
    """Starts anywhere."""
    hops: int
    """Hops in a row that must gain nothing."""
    trusts: bool = True
    """Whether agreement among the first starts cuts the search short."""
    tolerance: float = ROUGH
    varied: bool = False
    """Whether climbs alternate between the two kinds of information, and hops often move θ̄ to another step."""

    def times(self, factor: float) -> Effort:
        first, wide, hops = (max(2, round(count * factor)) for count in self[:3])
        return self._replace(first=first, wide=wide, hops=hops, trusts=self.trusts and factor <= 1)

    def suited(self, likelihood: Likelihood) -> Effort:
        """More for a grid model on little data, and many hasty climbs for one subject on a large grid."""
        if not any(mix.base.grid for mix in likelihood.spec.types):
            return self
        if likelihood.work < _TINY:
            return Effort(self.first * 5 // 3, self.wide * 5, self.hops * 9 // 2, False, 2 * ROUGH, varied=True)
        if len(likelihood.streams) == 1 and likelihood.streams.level == "individual":
            return Effort(max(self.first // 3, 2), self.wide * 7 // 3, self.hops * 3 // 7, False, 3 * ROUGH)
        return self._replace(trusts=self.trusts and likelihood.work > _AMPLE)


FULL = Effort(first=12, wide=24, hops=56)
REFIT = Effort(first=4, wide=2, hops=8)
"""For data that are like those of a fit whose peaks are known."""
TEST = Effort(first=6, wide=4, hops=12)
"""For an alternative on data from its null, where the parameters that the null lacks make many low peaks."""
