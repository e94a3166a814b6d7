"""What a command hands back, and where it may write."""

import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rulelearning.core.errors import DataError
from rulelearning.core.files import PathLike


class Output(NamedTuple):
    text: str
    record: Mapping[Any, Any]
    """The same for --json."""


def say(message: str) -> None:
    """Tell the user something that is no part of the result."""
    print(message, file=sys.stderr, flush=True)


def check_writable(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after the work."""
    if path is None:
        return
    target = Path(os.path.realpath(path))
    try:
        if any(given is not None and _is_same(target, given) for given in inputs):
            raise DataError(f"{path} is a file that this command uses. Write to another.")
        if os.fspath(path).endswith(os.sep) or (target.exists() and not target.is_file()):
            raise DataError(f'Cannot write "{path}": it is a folder or a device. Name a file.')
        if target.exists() and not os.access(target, os.W_OK):
            raise DataError(f"Cannot write {path}: it is read-only. Choose another place.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _is_same(target: Path, given: PathLike) -> bool:
    if target.exists() and os.path.exists(given):
        return target.samefile(given)
    return target == Path(os.path.realpath(given))
