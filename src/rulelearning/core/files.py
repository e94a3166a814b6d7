"""Files are written whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path

from rulelearning.core.errors import DataError

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Write a draft beside the target, then rename it, so that a crash leaves the old file or the new one."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        if draft.exists():
            draft.unlink()
