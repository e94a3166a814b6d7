"""What a command hands back, and where it may write."""

import os
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulelearning.core.errors import DataError
from rulelearning.core.file_kinds import CHECKPOINT, Kind
from rulelearning.core.files import PathLike, check_replaceable, check_writable


class Output(NamedTuple):
    text: str
    record: Mapping[Any, Any]
    """The same for --json."""


def say(message: str) -> None:
    """Tell the user something that is no part of the result."""
    print(message, file=sys.stderr, flush=True)


def check_outputs(
    args: Namespace, inputs: Sequence[PathLike], kind: Kind | None = None, *others: tuple[PathLike | None, Kind]
) -> None:
    """Refuse now a --checkpoint, an -o of this kind or another output that would later fail or destroy a file."""
    if args.json and getattr(args, "format", None):
        raise DataError("--json and --format both say what to print. Give one; -o writes a table beside either.")
    if args.checkpoint is not None:
        _check_unused(args.checkpoint, inputs)
        check_writable(args.checkpoint, CHECKPOINT)
        check_replaceable(args.checkpoint, CHECKPOINT)
        inputs = [*inputs, args.checkpoint]
    for path, own in [(args.output, kind), *others] if kind else others:
        if path is None:
            continue
        _check_unused(path, inputs)
        check_writable(path, own)
        inputs = [*inputs, path]
        if not args.force:
            try:
                check_replaceable(path, own)
            except DataError as error:
                raise DataError(f"{error} --force replaces it.") from None


def _check_unused(path: PathLike, inputs: Sequence[PathLike]) -> None:
    for given in inputs:
        both_exist = os.path.exists(path) and os.path.exists(given)
        if os.path.samefile(path, given) if both_exist else os.path.realpath(path) == os.path.realpath(given):
            raise DataError(f"{path} is a file that this command uses. Write to another.")
