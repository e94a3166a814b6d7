"""The kinds of file that this package writes, how each is recognised, and what each may replace."""

import json
import re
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
FIT_TABLE = Kind("a table of estimates", (".csv",))
BOOTSTRAP_TABLE = Kind("a table of a bootstrap", (".csv",), (FIT_TABLE,))
SIMULATED = Kind("simulated choices", (".csv", ".txt"))
CHOICES = Kind("real choices", SIMULATED.endings, (SIMULATED,), precious=True)
REPORT = Kind("a report", (".html", ".htm"))
CHECKPOINT = Kind("a checkpoint")
OTHER = Kind("something else", precious=True)

_ONE_MODEL = rb'parameter,("[^"\n]*"|[^,\n]*)(,se)?'
_BEGINNINGS = {
    _ONE_MODEL + rb"\n": FIT_TABLE,
    _ONE_MODEL + rb",95% low,95% high\n": BOOTSTRAP_TABLE,
    rb"session,(.*,)?loglik,n_choices,n_parameters\n": FIT_TABLE,
    rb"(?s)<!DOCTYPE html>\n.*>To repeat this report<": REPORT,
}


def kind_of(content: bytes) -> Kind:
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
