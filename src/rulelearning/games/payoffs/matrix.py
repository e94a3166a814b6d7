"""Games of two players, given by a matrix."""

from typing import Any

from rulelearning.games.payoffs.protocol import Payoffs


class Matrix(Payoffs):
    """The table's columns are the opponent's actions."""

    in_groups = False

    def to_dict(self) -> dict[str, Any]:
        return {"payoffs": self.table.tolist()}
