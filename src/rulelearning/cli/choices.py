"""The options that say which choices to read, and how."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from rulelearning.core.files import PathLike
from rulelearning.core.pairs import mapping
from rulelearning.games.io.files import USUAL_NAME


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
    return [*args.choices, args.games or Path(args.choices[0]).parent / USUAL_NAME, *args.rules]
