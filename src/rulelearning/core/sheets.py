"""Files as bytes, text or grids of cells, for games and for choices alike."""

import csv
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rulelearning.core.errors import DataError

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MOST_BYTES = 2 * 10**9


def read_bytes(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) <= MOST_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the file's name.") from error
    raise DataError(f"{path} has {size / 1e9:.1f} GB, and the limit is 2. Export fewer columns or sessions.")


def decode(content: bytes, name: str) -> str:
    """UTF-8, UTF-16 or Windows-1252 text, with each line ending in a line feed alone."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    # The library's own ranking takes some short UTF-8 files for Windows-1252.
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise DataError(f"{name} is not in a format that can be read. Save it as CSV in UTF-8, or as .xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def records(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record of delimited text, with the line on which it starts."""
    csv.field_size_limit(MOST_BYTES)  # oTree apps keep whole logs in one cell.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{name}, line {line}: {error}. Look for a quotation mark left open.") from error


def is_workbook(content: bytes) -> bool:
    """Judged from the bytes, since z-Tree calls its text files .xls."""
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook(content: bytes, name: str) -> dict[str, NDArray[Any]]:
    """The cells of each sheet that has any, from A1. Blank ones are empty text."""
    import pandas as pd

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other things that are not values
            sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # A damaged workbook raises whatever its zip, XML or BIFF parser does.
        raise DataError(f"{name} cannot be read as a workbook ({error}). Save it as .xlsx or CSV.") from error
    return {str(title): sheet.to_numpy() for title, sheet in sheets.items() if sheet.size}
