"""Files are written whole or not at all, and never over one that they could not stand in for."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rulelearning.core.errors import DataError
from rulelearning.core.file_kinds import Kind, kind_of
from rulelearning.core.words import joined

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, content: str | bytes, *, force: bool = False) -> None:
    """Write a user's file. Without `force`, refuse to replace one of another kind."""
    content = content.encode() if isinstance(content, str) else content
    kind = kind_of(content)
    check_writable(path, kind)
    if not force:
        check_replaceable(path, kind, content)
    replace_file(path, content)


def replace_file(path: PathLike, content: bytes) -> None:
    """Write a draft beside the target, then rename it, so that a crash leaves the old file or the new one."""
    with _draft(path) as (target, draft):
        if target.is_file():
            shutil.copymode(target, draft)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def check_writable(path: PathLike, kind: Kind) -> None:
    """Refuse a place that cannot be written, or an ending that promises another format."""
    if os.fspath(path).endswith(("/", os.sep)) or (os.path.exists(Path(path)) and not os.path.isfile(path)):
        raise DataError(f'Cannot write "{path}": it is a folder or a device. Name a file.')
    if kind.endings and Path(path).suffix.lower() not in ("", *kind.endings):
        raise DataError(f"Cannot write {kind.name} as {path}. End the name with {joined(kind.endings, 'or')}.")
    with _draft(path) as (target, _):
        if target.exists():
            target.open("r+b").close()


def check_replaceable(path: PathLike, kind: Kind, content: bytes = b"") -> None:
    """Refuse a file that would be lost. Nothing is lost of one that is empty, or already holds `content`."""
    try:
        old = Path(path).read_bytes() if os.path.exists(path) else b""
    except OSError as error:
        raise DataError(f"Cannot tell what {path} holds: {error.strerror}. Name another file.") from error
    if old not in (b"", content) and ((found := kind_of(old)).precious or found not in (kind, *kind.replaces)):
        raise DataError(f"{path} holds {found.name}, which would be lost. Name another file, or delete this one.")


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """The file that a path leads to, and a new, empty one beside it.

    `tempfile` would try names for hours in a Windows folder that denies access (CPython issue 66305).
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name}.{uuid.uuid4().hex[:8]}"
    try:
        draft.open("xb").close()
        try:
            yield target, draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
