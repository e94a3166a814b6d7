"""Games from files and mappings, and back to TOML."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rulelearning.core.errors import DataError
from rulelearning.core.files import PathLike
from rulelearning.games.game import Game
from rulelearning.games.validation import ROLE_KEYS, known_keys, label

GamesLike = PathLike | Game | Mapping[Any, Any]
KEYS = (*ROLE_KEYS, "players", "statistic", "roles")


def read_games(source: GamesLike) -> dict[str, Game]:
    """Games by name, from a file, one Game, or a mapping of names to Games, matrices or tables as in TOML."""
    if isinstance(source, Game):
        return {source.name: source}
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"The games are {source!r:.60}. Give a file, a Game, or a mapping of names to Games.")
    path = Path(source)
    try:
        return _from_mapping(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the name.") from error
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error


def _from_mapping(tables: Mapping[Any, Any]) -> dict[str, Game]:
    if "payoffs" in tables or "roles" in tables:
        tables = {"1": tables}
    games: dict[str, Game] = {}
    for key, table in tables.items():
        name = label(key)
        if not name or name in games:
            raise DataError(f'The game name "{name}" is blank or used twice. Give each game its own.')
        if isinstance(table, Game):
            games[name] = table.named(name)
        elif isinstance(table, Mapping):
            games[name] = Game(name=name, **known_keys(table, KEYS, f"Game {name}"))
        else:
            games[name] = Game(table, name=name)
    if not games:
        raise DataError("There is no game. Give at least one, with its actions and payoffs.")
    return games


def games_toml(games: Mapping[str, Game]) -> str:
    """TOML that `read_games` takes back to the same games."""
    blocks = []
    for name, game in games.items():
        table = game.to_dict()
        if game.roles:
            blocks += [
                _block(f"{_value(name)}.roles.{_value(role)}", table["roles"][role]) for role in game.roles
            ]
        else:
            blocks.append(_block(_value(name), table))
    return "\n".join(blocks)


def _block(header: str, table: Mapping[str, Any]) -> str:
    lines = [f"{key} = {_value(value)}" for key, value in table.items() if key != "payoffs"]
    rows = [f"  {_value(row)}," for row in table["payoffs"]]
    return "\n".join([f"[{header}]", *lines, "payoffs = [", *rows, "]", ""])


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
