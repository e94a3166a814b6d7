"""Numbered replicates on the parallel map, with a checkpoint from which an interrupted run goes on."""

from __future__ import annotations

import hashlib
import json
import logging
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import PathLike
from rulelearning.core.parallel import Failure, Workers
from rulelearning.core.records import check_kind, plain, read_object, write_record
from rulelearning.core.version import __version__
from rulelearning.inference.estimate import Estimate

FORMAT = 1
MOST_REPLICATES = 1_000_000
Outcome = list[float] | Failure

_log = logging.getLogger("rulelearning")


def check_count(count: int, what: str, least: int = 1) -> None:
    if isinstance(count, bool) or not hasattr(count, "__index__") or not least <= count <= MOST_REPLICATES:
        raise ModelError(f"The number of {what} is {count!r}. Give a whole number from {least} to {MOST_REPLICATES:,}.")


def identity_of(estimate: Estimate) -> dict[str, Any]:
    """What makes replicates of a fit the same. The log-likelihood stands for users' own code."""
    settings = {name: getattr(estimate, name) for name in ("level", "rescale", "grid", "fixed")}
    return {
        "data": estimate.sample.digest,
        "model": estimate.model_name,
        **settings,
        "fit": f"{estimate.loglik:.3f}",
    }


def to_stored(outcome: Outcome) -> list[float | str] | str:
    """For strict JSON, whose null already stands for NaN, an infinity is spelt out."""
    return outcome.reason if isinstance(outcome, Failure) else [str(x) if math.isinf(x) else x for x in outcome]


def from_stored(row: Any) -> Outcome:
    return Failure(row) if isinstance(row, str) else [math.nan if x is None else float(x) for x in row]


class _Checkpoint:
    """A file of finished replicates.

    Given a folder, it names its own file there and removes that when the work is done. Nobody asked for that
    file, so no trouble with it stops the work.
    """

    def __init__(self, place: PathLike, identity: Mapping[str, Any]) -> None:
        self._identity, self._temporary = plain({**identity, "version": __version__}), os.path.isdir(place)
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
        record = {"kind": "checkpoint", "format": FORMAT, "of": self._identity, "results": rows}
        write_record(self._path, record, None)


@dataclass(frozen=True)
class Runner:
    """Where replicates run, and where they are kept meanwhile."""

    workers: Workers = field(default_factory=Workers)
    checkpoint: PathLike | None = None

    def run(
        self,
        replicate: Callable[[int], list[float]],
        count: int,
        name: str,
        identity: Mapping[str, Any],
        earlier: Sequence[Outcome] = (),
    ) -> list[Outcome]:
        """`replicate(0)` to `replicate(count − 1)`. One that raises an error is a Failure."""
        store = None if self.checkpoint is None else _Checkpoint(self.checkpoint, {"work": name, **identity})
        kept = store.open() if store else {}
        results = dict(enumerate(earlier)) | kept
        todo = [number for number in range(count) if number not in results]
        done = count - len(todo)
        if kept:
            _log.info("%s: resuming from a checkpoint, with %d of %d replicates done.", name, done, count)
        try:
            with closing(self.workers.each(replicate, todo, name, done=done)) as finished:
                for place, result in finished:
                    results[todo[place]] = result
                    if store:
                        store.keep(results)
        finally:
            if store:
                store.keep(results, now=True)
        # More results than were asked for belong to a longer run, which may yet go on.
        if store and len(results) == count:
            store.finish()
        return [results[number] for number in range(count)]


def failures_of(outcomes: Sequence[Outcome]) -> dict[int, str]:
    return {number: outcome.reason for number, outcome in enumerate(outcomes) if isinstance(outcome, Failure)}


def rows_of(outcomes: Sequence[Outcome], width: int) -> list[list[float]]:
    """The results, with a row of NaN for each failure."""
    return [[math.nan] * width if isinstance(outcome, Failure) else outcome for outcome in outcomes]
