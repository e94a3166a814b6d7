"""Gambit's strategic-form files, in the payoff version and the outcome version, for two players."""

import math
import re
from pathlib import Path

import numpy as np

from rulelearning.core.cells import number
from rulelearning.core.errors import DataError
from rulelearning.games.game import Game, bimatrix
from rulelearning.games.validation import MOST_ACTIONS

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}"]|[^\s{},"]+', re.DOTALL)


def recognises(text: str) -> bool:
    return bool(re.match(r"\s*NFG\s+\d", text))


def parsed(text: str, path: Path) -> Game:
    tokens = _Tokens(text, path)
    tokens.take("NFG")
    tokens.take("1")
    tokens.take("R", "D")
    tokens.string()
    roles = tokens.strings()
    if len(roles) != 2:
        raise DataError(
            f"{path} has {len(roles)} players, and a .nfg game must have two. Write a minimum, median or "
            "maximum game in TOML."
        )
    tokens.take("{")
    actions = [_actions(tokens), _actions(tokens)]
    tokens.take("}")
    if tokens.next.startswith('"'):
        tokens.string()
    size = len(actions[0]) * len(actions[1])
    if tokens.next == "{":
        outcomes = _outcomes(tokens)
        cells = [outcomes[tokens.whole(0, len(outcomes) - 1, "an outcome's number")] for _ in range(size)]
    else:
        cells = [(tokens.payoff(), tokens.payoff()) for _ in range(size)]
    if tokens.next:
        raise tokens.error(f"the end of the file after {size} cells")
    # The first player's strategy changes fastest.
    table = np.array(cells).reshape(len(actions[1]), len(actions[0]), 2).transpose(1, 0, 2)
    try:
        return bimatrix(path.stem, roles if all(roles) and roles[0] != roles[1] else ["1", "2"], actions, table)
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


class _Tokens:
    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path = text, path
        self.matches = _TOKEN.finditer(text)
        self.next = ""
        self.advance()

    def advance(self) -> str:
        token, match = self.next, next(self.matches, None)
        self.next, self.offset = (match[0], match.start()) if match else ("", len(self.text.rstrip()))
        return token

    def error(self, expected: str) -> DataError:
        line = self.text.count("\n", 0, self.offset) + 1
        found = f"{self.next:.40}" or "the end of the file"
        return DataError(f"{self.path}, line {line}: expected {expected}, not {found}. Save it again from Gambit.")

    def take(self, *allowed: str) -> None:
        if self.next not in allowed:
            raise self.error(" or ".join(allowed))
        self.advance()

    def string(self) -> str:
        if len(self.next) < 2 or not self.next.startswith('"'):
            raise self.error("a name in quotation marks")
        return re.sub(r'\\(["\\])', r"\1", self.advance()[1:-1]).strip()

    def strings(self) -> list[str]:
        self.take("{")
        found = []
        while self.next != "}":
            found.append(self.string())
        self.advance()
        return found

    def whole(self, low: int, high: int, what: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.next) or not low <= int(self.next) <= high:
            raise self.error(f"{what} from {low} to {high}")
        return int(self.advance())

    def payoff(self) -> float:
        above, slash, below = self.next.partition("/")
        value = number(above) / ((number(below) or math.nan) if slash else 1)
        if not math.isfinite(value):
            raise self.error("a payoff")
        self.advance()
        return value


def _actions(tokens: _Tokens) -> list[str]:
    """A player's strategies, given by name or by how many there are. Unnamed ones are numbered from 1."""
    named = tokens.next == "{"
    names = tokens.strings() if named else [""] * tokens.whole(2, MOST_ACTIONS, "a number of strategies")
    if not 2 <= len(names) <= MOST_ACTIONS:
        raise DataError(f"{tokens.path}: a player has {len(names)} strategies. Give from 2 to {MOST_ACTIONS}.")
    return [name or str(i) for i, name in enumerate(names, 1)]


def _outcomes(tokens: _Tokens) -> list[tuple[float, float]]:
    outcomes = [(0.0, 0.0)]  # Outcome 0 is the null outcome.
    tokens.take("{")
    while tokens.next != "}":
        tokens.take("{")
        tokens.string()
        outcomes.append((tokens.payoff(), tokens.payoff()))
        tokens.take("}")
    tokens.advance()
    return outcomes
