"""Numbered replicates on the parallel map, with a checkpoint from which an interrupted run goes on."""

from __future__ import annotations

import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import PathLike
from rulelearning.core.parallel import Failure, Workers
from rulelearning.core.records import check_kind, plain, read_object, write_record
from rulelearning.inference.estimate import Estimate

FORMAT = 1
MOST_REPLICATES = 1_000_000
Outcome = list[float] | Failure


def check_count(count: int, what: str, least: int = 1) -> None:
    if isinstance(count, bool) or not hasattr(count, "__index__") or not least <= count <= MOST_REPLICATES:
        raise ModelError(
            f"The number of {what} is {count!r}. Give a whole number from {least} to {MOST_REPLICATES:,}."
        )


def identity_of(estimate: Estimate) -> dict[str, Any]:
    """What makes replicates of a fit the same. The log-likelihood stands for users' own code."""
    settings = {name: getattr(estimate, name) for name in ("level", "rescale", "grid", "fixed")}
    return {
        "data": estimate.sample.digest,
        "model": estimate.model_name,
        **settings,
        "fit": f"{estimate.loglik:.3f}",
    }


def to_stored(outcome: Outcome) -> list[float] | str:
    return outcome.reason if isinstance(outcome, Failure) else outcome


def from_stored(row: Any) -> Outcome:
    return Failure(row) if isinstance(row, str) else [math.nan if x is None else float(x) for x in row]


class _Checkpoint:
    """Given a folder, it names its own file there, and removes that when the work is done."""

    def __init__(self, place: PathLike, identity: Mapping[str, Any]) -> None:
        self.identity, self.temporary = plain(identity), Path(place).is_dir()
        digest = hashlib.sha256(json.dumps(self.identity, sort_keys=True).encode()).hexdigest()
        self.path = Path(place) / f"{digest[:20]}.json" if self.temporary else Path(place)
        self._due = 0.0

    def read(self) -> dict[int, Outcome]:
        if not self.path.exists():
            return {}
        record = read_object(self.path)
        check_kind(self.path, record, "checkpoint", FORMAT)
        try:
            differs = [
                key
                for key in {**record["of"], **self.identity}
                if record["of"].get(key) != self.identity.get(key)
            ]
            results = {int(number): from_stored(row) for number, row in record["results"].items()}
        except (KeyError, TypeError, ValueError, AttributeError):
            raise DataError(
                f"{self.path} is a damaged checkpoint. Delete it, or name another file."
            ) from None
        if differs:
            raise DataError(
                f"{self.path} is a checkpoint of other work: it differs in {', '.join(differs)}. "
                "It is left as it was. Name another file, or delete this one."
            )
        return results

    def write(self, results: Mapping[int, Outcome], *, now: bool) -> None:
        began = time.monotonic()
        if now or began >= self._due:
            rows = {number: to_stored(row) for number, row in sorted(results.items())}
            write_record(
                self.path,
                {"kind": "checkpoint", "format": FORMAT, "of": self.identity, "results": rows},
                None,
            )
            self._due = began + max(1.0, 50 * (time.monotonic() - began))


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
        results = dict(enumerate(earlier)) | (store.read() if store else {})
        todo = [number for number in range(count) if number not in results]
        if store:
            store.write(results, now=True)
        try:
            for place, result in self.workers.each(replicate, todo, name, done=count - len(todo)):
                results[todo[place]] = result
                if store:
                    store.write(results, now=False)
        finally:
            if store:
                store.write(results, now=True)
        if store and store.temporary:
            store.path.unlink(missing_ok=True)
        return [results[number] for number in range(count)]


def failures_of(outcomes: Sequence[Outcome]) -> dict[int, str]:
    return {number: outcome.reason for number, outcome in enumerate(outcomes) if isinstance(outcome, Failure)}


def rows_of(outcomes: Sequence[Outcome], width: int) -> list[list[float]]:
    """The results, with a row of NaN for each failure."""
    return [[math.nan] * width if isinstance(outcome, Failure) else outcome for outcome in outcomes]
