"""JSON files that users keep. Each says what it is and which format it has; NaN is stored as null."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rulelearning.core.errors import DataError
from rulelearning.core.files import PathLike, replace_file, write_whole


def plain(value: Any) -> Any:
    """The same, in the types that strict JSON has."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_record(path: PathLike, record: Mapping[str, Any], indent: int | None = 2, *, force: bool = False) -> None:
    text = json.dumps(plain(record), indent=indent, allow_nan=False) + "\n"
    if record.get("kind") == "checkpoint":  # Written once a second, to a file that was checked when it was opened.
        replace_file(path, text.encode())
    else:
        write_whole(path, text, force=force)


def read_object(path: PathLike) -> dict[str, Any]:
    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if len(set(keys)) < len(keys):
            raise ValueError(f'"{max(keys, key=keys.count)}" is given twice')
        return dict(pairs)

    try:
        record = json.loads(Path(path).read_bytes(), object_pairs_hook=once)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the file's name.") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}. Correct it, or name another file.") from None
    if not isinstance(record, dict):
        raise DataError(f'{path} holds no JSON object. Write it as {{"name": value, ...}}.')
    return record


def check_kind(path: PathLike, record: Mapping[str, Any], kind: str, newest: int) -> None:
    if record.get("kind") != kind or not isinstance(record.get("format"), int):
        raise DataError(f"{path} is not a {kind} of rulelearning. Name another file.")
    if not 1 <= record["format"] <= newest:
        raise DataError(
            f"{path} has format {record['format']}, and this version reads up to {newest}. Upgrade rulelearning."
        )
