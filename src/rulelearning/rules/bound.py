"""One rule on streams: compiled where it can be traced, and else by its own NumPy steps."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats, Ints, offsets, ranges
from rulelearning.data.streams import Streams
from rulelearning.engine.single_rule import programs
from rulelearning.parameters.parameter import Parameter
from rulelearning.rules.batches import Batch, ByIdentity
from rulelearning.rules.compiled import CompiledRule
from rulelearning.rules.rule import Rule
from rulelearning.rules.symbols import Untraceable
from rulelearning.rules.uncompiled import Plays, Stepping, UncompiledRule

__all__ = ["BoundRule", "Plays", "bind"]


class BoundRule(UncompiledRule):
    """Values are [run or 1, parameter], in the order of `parameters`. Threads may call it at once.

    Compiled code marks results that break the interface. The rule's own steps then name the fault. They also give
    finite differences where a derivative is infinite, as that of a square root is at 0.
    """

    def __init__(self, rule: Rule, streams: Streams, parameters: Mapping[str, Parameter]) -> None:
        super().__init__(rule, streams, parameters)
        self._checked = not rule.built_in
        self._constant_plays: tuple[ByIdentity[Plays], ...] = ByIdentity(), ByIdentity()

    def __reduce__(self) -> tuple[Any, ...]:
        return bind, (self.rule, self.streams, self.parameters)

    @cached_property
    def _compiled(self) -> CompiledRule | str | None:
        """Or why it cannot be. A rule without parameters is computed once, so it needs no compiling."""
        try:
            return CompiledRule(self.rule, self.streams, self.parameters) if self.parameters else None
        except Untraceable as error:
            return f'Rule "{self.rule.name}" is not compiled, so it is slower and its gradient is approximate: {error}.'

    @property
    def untraced(self) -> str | None:
        """Why the rule runs in NumPy, if it does."""
        return self._compiled if isinstance(self._compiled, str) else None

    @property
    def nanoseconds(self) -> int:
        """Roughly, for a gradient on all the runs."""
        if isinstance(self._compiled, CompiledRule):
            return self._compiled.nanoseconds
        return self.streams.counts.size * (5 + 60 * len(self.parameters))

    def _faulty(self, play: Floats, reward: Floats | float = 0, derivatives: Floats | float = 0) -> bool:
        return self._checked and bool(
            np.isnan(play).any() or np.isinf(reward).any() or not np.isfinite(derivatives).all()
        )

    def plays(self, values: Floats, runs: Ints, *, gradient: bool = False, jobs: int = 1, alone: bool = False) -> Plays:
        if self._compiled is None:
            return self._constant_plays[alone].get(runs, partial(super().plays, values, alone=alone))
        if isinstance(self._compiled, CompiledRule):
            members, actions = 1 if alone else self.members, self.streams.counts.shape[1]
            options = members, actions, alone or self.in_logs, gradient
            play, changes, reward, reward_changes = self._compiled.run(programs.plays, options, values, runs, jobs)
            if not self._faulty(play, reward, changes):
                cells, count = len(play), len(self.parameters) * gradient
                changes = changes.reshape(cells, members, count, actions)
                rewards = reward.ravel(), reward_changes.reshape(reward.size, count)
                return Plays(play.reshape(cells, members, actions), changes, *rewards)
        return super().plays(values, runs, gradient=gradient, alone=alone)

    def likelihood(
        self, values: Floats, runs: Ints, *, gradient: bool, by_run: bool, jobs: int
    ) -> tuple[Floats, Floats]:
        """Σ n ln p̂ of the rule alone, by run or by cell, and its derivatives […, parameter]."""
        if isinstance(self._compiled, CompiledRule):
            options = self.streams.level == "individual", gradient, by_run
            terms, scores = self._compiled.run(programs.likelihood, options, values, runs, jobs)
            if not self._faulty(terms, derivatives=scores):
                return terms[:, 0], scores
        logs = self.plays(values, runs, gradient=gradient, alone=True)
        lengths = np.diff(self.streams.run_starts)[runs]
        counts = self.streams.counts[ranges(self.streams.run_starts[runs], lengths)]
        terms = np.einsum("cj,cj->c", counts, np.where(counts > 0, logs.play[:, 0], 0))
        scores = np.einsum("cj,cpj->cp", counts, logs.derivatives[:, 0])
        if by_run:
            return np.add.reduceat(terms, starts := offsets(lengths)[:-1]), np.add.reduceat(scores, starts)
        return terms, scores

    def _stepping(self, batch: Batch, values: Floats) -> Stepping:
        options, own = (self.members, self.streams.counts.shape[1], self.in_logs), super()._stepping(batch, values)
        compiled = self._compiled.stepper(batch, options, values) if isinstance(self._compiled, CompiledRule) else None
        if compiled is None:
            return own
        taken = 0

        def step(period: int) -> tuple[Floats, Floats]:
            nonlocal taken
            play, reward, *_ = compiled(period)
            if not self._faulty(play, reward):
                return play.reshape(-1, *options[:2]), reward.ravel()
            periods, taken = range(taken, period + 1), period + 1
            return [own(earlier) for earlier in periods][-1]

        return step


def bind(rule: Rule, streams: Streams, parameters: Mapping[str, Parameter]) -> BoundRule:
    """The rule on these streams. A faulty rule is refused here, or at the values that show the fault."""
    return BoundRule(rule, streams, parameters)
