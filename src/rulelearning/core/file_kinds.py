"""The kinds of file that this package writes, how each is recognised, and what each may replace."""

import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    endings: tuple[str, ...] = ()
    """Any will do if there are none."""
    replaces: tuple["Kind", ...] = ()
    """What it may replace beside its own kind."""
    precious: bool = False
    """Whether it cannot be made again, so that not even its own kind replaces it."""


FIT = Kind("a fit", (".json",))
BOOTSTRAP = Kind("a bootstrap", (".json",), (FIT,))
TABLE_ENDINGS = (".csv", ".tex", ".md", ".xlsx", ".dta")
_TABLES = (
    FIT_TABLE := Kind("a table of estimates", TABLE_ENDINGS),
    BOOTSTRAP_TABLE := Kind("a table of a bootstrap", TABLE_ENDINGS, (FIT_TABLE,)),
    MODELS_TABLE := Kind("a table of several fits", TABLE_ENDINGS, (FIT_TABLE,)),
    TEST_TABLE := Kind("a table of a test", TABLE_ENDINGS),
    COMPARISON_TABLE := Kind("a table of a comparison", TABLE_ENDINGS),
    FORECAST_TABLE := Kind("a table of a forecast", TABLE_ENDINGS),
    PREDICTIONS := Kind("predictions", (".csv", ".dta", ".xlsx")),
    OTHER_TABLE := Kind("a table", TABLE_ENDINGS),
)
SIMULATED = Kind("simulated choices", (".csv", ".txt"))
CHOICES = Kind("real choices", SIMULATED.endings, (SIMULATED,), precious=True)
REPORT = Kind("a report", (".html", ".htm"))
FIGURE = Kind("a figure", (".png", ".pdf"))
CHECKPOINT = Kind("a checkpoint")
OTHER = Kind("something else", precious=True)

_BEGINNINGS = {
    rb"session,(.*,)?loglik,n_choices,n_parameters(,simulated,notes)?\n": FIT_TABLE,
    rb"null,alternative,level,.*,simulated,notes\n": TEST_TABLE,
    rb"model,loglik,n_parameters,.*,level,simulated,notes\n": COMPARISON_TABLE,
    rb"statistic,.*,forecast,low,high,simulated,notes\n": FORECAST_TABLE,
    rb".*,p_chosen(_fit)*\n": PREDICTIONS,
    # A program that edits a figure puts its own name there.
    rb"(?s)\x89PNG.{,99}tEXtSoftware\x00rulelearning|%PDF-.*/Producer \(rulelearning\)": FIGURE,
    rb"(?s)<!DOCTYPE html>\n.*>To repeat this report<": REPORT,
}


def _parts(content: bytes) -> tuple[bytes, bytes]:
    """The part of a file that would hold its label, and the part that any edit would change."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as book, book.open("docProps/core.xml") as properties:
            return properties.read(4096), str(
                [own.CRC for own in book.infolist() if own.filename[:3] == "xl/"]
            ).encode()
    if content.startswith(b"<stata_dta>"):
        head, _, body = content.partition(b"</map>")
        return head, body
    body, _, last_line = content.rstrip().rpartition(b"\n")
    return last_line, body


def _label(kind: Kind, content: bytes) -> str:
    return f"rulelearning wrote {kind.name}, checksum {zlib.crc32(_parts(content)[1]):08x}"


def labelled(kind: Kind, make: Callable[[str], bytes]) -> bytes:
    """A table in a format that has room for a label, by which it is known for as long as nobody edits it."""
    return make(_label(kind, make("")))


def _kind_of_estimates(content: bytes) -> Kind:
    rows = list(csv.DictReader(io.StringIO(content.decode())))
    if len({row["model"] for row in rows}) > 1 or len({row["parameter"] for row in rows}) < len(rows):
        return MODELS_TABLE
    return BOOTSTRAP_TABLE if any(row["errors"] == "bootstrap" for row in rows) else FIT_TABLE


def kind_of(content: bytes) -> Kind:
    with suppress(ValueError, KeyError, RuntimeError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error):
        if re.match(rb"model,parameter,base,cell,estimate,.*,level,simulated,notes\n", content):
            return _kind_of_estimates(content)
        if b"rulelearning wrote" in (label := _parts(content)[0]):
            return next((kind for kind in _TABLES if _label(kind, content).encode() in label), OTHER)
    for beginning, kind in _BEGINNINGS.items():
        if re.match(beginning, content):
            return kind
    if content.startswith(b"session,run,game,period,"):
        rows = content.rstrip().count(b"\n")
        return SIMULATED if rows == len(re.findall(rb"(?m),simulated\r?$", content)) else CHOICES
    with suppress(ValueError, RecursionError):
        match json.loads(content):
            case {"kind": "checkpoint", "format": int()}:
                return CHECKPOINT
            case {"kind": "fit", "format": int(), "bootstrap": _}:
                return BOOTSTRAP
            case {"kind": "fit", "format": int()} | {"model": _, "by": _, "fits": _}:
                return FIT
    return OTHER
