"""Tables that are kept between evaluations, within one budget for the whole process."""

from __future__ import annotations

import time
import weakref
from collections.abc import Hashable
from dataclasses import dataclass

from rulelearning.core.arrays import Floats

MOST_BYTES = 256 * 2**20
_IDLE = 1.0
"""The seconds without use after which a table gives way. Models that take turns must not evict one another's."""


@dataclass
class _Entry:
    table: Floats
    used: float


# Threads and the garbage collector change this at any time, so each use of it is a single operation.
_ENTRIES: dict[Hashable, _Entry] = {}


def find(key: Hashable) -> Floats | None:
    if (entry := _ENTRIES.get(key)) is None:
        return None
    entry.used = time.monotonic()
    return entry.table


def make_room(size: int) -> bool:
    """Whether so many more bytes fit, once idle tables have given way."""
    entries = sorted(_ENTRIES.copy().items(), key=lambda item: item[1].used)
    excess = size + sum(entry.table.nbytes for _, entry in entries) - MOST_BYTES
    for key, entry in entries:
        if excess > 0 and time.monotonic() - entry.used > _IDLE:
            _ENTRIES.pop(key, None)
            excess -= entry.table.nbytes
    return excess <= 0


def put(owner: object, key: Hashable, table: Floats) -> None:
    """Keep the table for as long as `owner` lives, at most."""
    if make_room(table.nbytes):
        _ENTRIES[key] = _Entry(table, time.monotonic())
        weakref.finalize(owner, _ENTRIES.pop, key, None)
