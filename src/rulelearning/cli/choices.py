"""The options that say which choices to read, and how."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from rulelearning.cli.values import mapping
from rulelearning.core.files import PathLike


def reading(args: Namespace) -> dict[str, Any]:
    """The arguments of `read` and `check`."""
    return {
        "source": args.choices,
        "games": args.games,
        "columns": mapping("--column", args.column),
        "feedback": args.feedback,
        "where": mapping("--where", args.where),
    }


def input_files(args: Namespace) -> list[PathLike]:
    return [*args.choices, args.games or Path(args.choices[0]).parent / "games.toml", *args.rules]
