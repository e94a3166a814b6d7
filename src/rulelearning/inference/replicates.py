"""Numbered replicates on the parallel map."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from rulelearning.core.errors import ModelError
from rulelearning.core.files import PathLike
from rulelearning.core.parallel import Workers
from rulelearning.inference.checkpoints import Checkpoint
from rulelearning.inference.outcomes import Outcome

MOST_REPLICATES = 1_000_000

_log = logging.getLogger("rulelearning")


def check_count(count: int, what: str, least: int = 1) -> None:
    if isinstance(count, bool) or not hasattr(count, "__index__") or not least <= count <= MOST_REPLICATES:
        raise ModelError(f"The number of {what} is {count!r}. Give a whole number from {least} to {MOST_REPLICATES:,}.")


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
        earlier: Iterable[tuple[int, Outcome]] = (),
        *,
        tolerant: bool = True,
    ) -> list[Outcome]:
        """`replicate(0)` to `replicate(count − 1)`, but for the `earlier` ones.

        An error gives a Failure if it is `tolerant`, and otherwise ends the work.
        """
        store = None if self.checkpoint is None else Checkpoint(self.checkpoint, {"work": name, **identity})
        kept = store.open() if store else {}
        results = (known := dict(earlier)) | kept
        todo = [number for number in range(count) if number not in results]
        done = count - len(todo)
        if kept.keys() - known.keys():
            _log.info("%s: resuming from a checkpoint, with %d of %d done.", name, done, count)
        try:
            with closing(self.workers.each(replicate, todo, name, tolerant=tolerant, done=done)) as finished:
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
