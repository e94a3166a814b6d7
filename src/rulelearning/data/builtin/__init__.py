"""The files that hold the papers' material. README.md beside them gives their sources."""

import json
from pathlib import Path
from typing import Any

CHOICES = Path(__file__).with_name("table3.csv")
GAMES = Path(__file__).with_name("games.toml")

_papers = json.loads(Path(__file__).with_name("papers.json").read_bytes())
DESIGN_ARGUMENTS: dict[str, dict[str, Any]] = _papers["designs"]
PARAMETERS: dict[str, dict[str, float]] = _papers["estimates"]
