"""Files of finished replicates, from which interrupted work goes on."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rulelearning.core.errors import DataError
from rulelearning.core.files import PathLike
from rulelearning.core.records import check_kind, plain, read_object, write_record
from rulelearning.core.version import __version__
from rulelearning.estimation.fit import Fit
from rulelearning.inference.outcomes import Outcome, from_stored, to_stored

FORMAT = 2
_log = logging.getLogger("rulelearning")


def identity_of(fit: Fit) -> dict[str, Any]:
    """What makes replicates of a fit the same. The log-likelihood stands for users' own code."""
    settings = {name: getattr(fit, name) for name in ("level", "rescale", "grid", "fixed")}
    return {"data": fit.sample.digest, "model": fit.model_name, **settings, "fit": f"{fit.loglik:.3f}"}


class Checkpoint:
    """A file of finished replicates.

    Given a folder, it names its own file there and removes that when the work is done. Nobody asked for that
    file, so no trouble with it stops the work.
    """

    def __init__(self, place: PathLike, identity: Mapping[str, Any]) -> None:
        self._identity, self._temporary = plain(identity), os.path.isdir(place)
        digest = hashlib.sha256(json.dumps(self._identity, sort_keys=True).encode()).hexdigest()
        self._path = Path(place) / f"{digest[:20]}.json" if self._temporary else Path(place)
        self._due, self._warned = 0.0, False

    def open(self) -> dict[int, Outcome]:
        """The replicates so far. A named file that is not this work's, or cannot be written, is refused."""
        if self._temporary:
            with suppress(DataError):
                return self._read()
            return {}
        results = self._read()
        self._write(results)
        return results

    def keep(self, results: Mapping[int, Outcome], *, now: bool = False) -> None:
        """Write at most once a second, and for no more than a fiftieth of the time."""
        began = time.monotonic()
        if not results or not (now or began >= self._due):
            return
        try:
            self._write(results)
        except DataError as error:
            if not self._warned:
                _log.warning("Going on without a checkpoint in %s: %s", self._path.parent, error.__cause__)
            self._warned = True
        self._due = began + max(1.0, 50 * (time.monotonic() - began))

    def finish(self) -> None:
        if self._temporary:
            with suppress(OSError):
                self._path.unlink()

    def _read(self) -> dict[int, Outcome]:
        if not os.path.exists(self._path) or (self._path.is_file() and not self._path.stat().st_size):
            return {}
        record = read_object(self._path)
        check_kind(self._path, record, "checkpoint", FORMAT)
        try:
            ours, theirs = self._identity, record["of"]
            differs = [key for key in {**theirs, **ours} if theirs.get(key) != ours.get(key)]
            results = {int(number): from_stored(row) for number, row in record["results"].items()}
            if record["format"] == 1 and theirs["work"] == "Simulating the null":
                # Its rows also held a statistic that is no longer used.
                results = {number: row[:1] if isinstance(row, list) else row for number, row in results.items()}
            if len({len(row) for row in results.values() if isinstance(row, list)}) > 1:
                raise ValueError("ragged results")
        except (KeyError, TypeError, ValueError, AttributeError):
            raise DataError(f"{self._path} is a damaged checkpoint. Delete it, or name another file.") from None
        if differs:
            raise DataError(
                f"{self._path} is a checkpoint of other work: it differs in {', '.join(differs)}. "
                "It is left as it was. Name another file, or delete this one."
            )
        return results

    def _write(self, results: Mapping[int, Outcome]) -> None:
        rows = {number: to_stored(results[number]) for number in sorted(results)}
        record = {"kind": "checkpoint", "format": FORMAT, "version": __version__, "of": self._identity, "results": rows}
        write_record(self._path, record, None)
