"""The axes of the grid of evidence rules."""

import math
from dataclasses import dataclass
from functools import cached_property

from rulelearning.core.errors import ModelError

MOST_POINTS, MOST_THETAS = 12, 23


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Each ν axis is `top`, `top / ratio`, … and 0, `size` points in all; θ has `thetas` from 0 to 1."""

    top: float = 5.0
    ratio: float = 4.0
    size: int = 7
    thetas: int = 7

    def __post_init__(self) -> None:
        whole = isinstance(self.size, int) and isinstance(self.thetas, int)
        sized = whole and 2 <= self.size <= MOST_POINTS and 2 <= self.thetas <= MOST_THETAS
        real = isinstance(self.top, int | float) and isinstance(self.ratio, int | float)
        if not (sized and real and 0 < self.top <= 1000 and 1.1 <= self.ratio <= 100):
            raise ModelError(
                f"{self} cannot be used. Give a top above 0 and up to 1000, a ratio from 1.1 to 100, a size "
                f"from 2 to {MOST_POINTS} and thetas from 2 to {MOST_THETAS}."
            )

    @property
    def nus(self) -> tuple[float, ...]:
        """One axis, from 0 up."""
        return (0.0, *(self.nu(float(height))[0] for height in range(1, self.size)))

    @cached_property
    def _lowest(self) -> float:
        """The least ν above 0."""
        return self.top / self.ratio ** (self.size - 2)

    def nu(self, height: float) -> tuple[float, float]:
        """ν and its derivative at a height: the papers' grid number, counted up from 0 at ν = 0."""
        steepness = math.log(self.ratio)
        if height >= 1:
            nu = self.top / self.ratio ** (self.size - 1 - height)
            return nu, steepness * nu
        return self._lowest * height**steepness, steepness * self._lowest * max(height, 1e-30) ** (steepness - 1)

    def height(self, nu: float) -> float:
        if nu >= self._lowest:
            return self.size - 1 - math.log(self.top / nu) / math.log(self.ratio)
        return float((nu / self._lowest) ** (1 / math.log(self.ratio)))
