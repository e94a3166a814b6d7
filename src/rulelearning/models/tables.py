"""Table what the rules and evidence that are written in NumPy do, for the kernel to read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.data.streams import Streams
from rulelearning.engine.inputs import THETA, Tables
from rulelearning.models.batches import Batch, batch_runs
from rulelearning.models.layout import Layout
from rulelearning.models.stepping import Stepper
from rulelearning.parameters.parameter import Parameter
from rulelearning.rules.families.evidence import Forecaster
from rulelearning.rules.rule import Params, Rule, State

_NUDGE = 2e-8
_JUMP = 1e-2
"""A change this large from one nudge is a jump, as where a best reply switches, and has no slope.

Logits, evidence and rewards may be of any size, so the limit grows with them.
"""


def _as_rows(array: Floats, batch: Batch, variants: int, periods: int) -> Floats:
    """[period, variant, run, action] as [variant, action, column]."""
    full = np.broadcast_to(array, (periods, variants, batch.cells.shape[1], array.shape[-1]))
    return full.transpose(1, 3, 0, 2).reshape(variants, array.shape[-1], -1)


@dataclass(eq=False)
class Source:
    """A rule or a kind of evidence, with its place in the tables."""

    rule: Rule
    parameters: dict[str, Parameter]
    slots: list[int]
    steppers: list[Stepper]
    row: int = 0
    members: int = 1
    tangent: int = 0

    def variants(self, values: Floats, slopes: bool) -> tuple[Params, Floats]:
        """The parameters, and with `slopes` a nudged variant for each, with the nudges."""
        own = values[self.slots]
        if not slopes:
            return dict(zip(self.parameters, own, strict=True)), np.empty((0, 1, 1))
        nudges = []
        for value, parameter in zip(own.tolist(), self.parameters.values(), strict=True):
            nudge = _NUDGE * max(abs(value), abs(parameter.log_from or min(1, parameter.high - parameter.low)))
            nudges.append((value + nudge if value + nudge <= parameter.high else value - nudge) - value)
        columns = own[:, None] + np.eye(len(own), len(own) + 1, 1) * np.array(nudges)[:, None]
        return dict(zip(self.parameters, columns[..., None, None], strict=True)), np.reshape(nudges, (-1, 1, 1))


class Tabler:
    """Fills the tables for whole streams, or period by period while they are simulated."""

    def __init__(self, layout: Layout, streams: Streams, *, in_step: bool = False) -> None:
        self.layout, self.streams = layout, streams
        self.batches, column = batch_runs(streams, in_step=in_step)
        self.rules = [self._source(rule, own) for rule, own in layout.rules]
        theta = {"theta": Parameter(0, 1)}
        self.evidence = [self._source(forecaster, theta, [THETA]) for forecaster in layout.forecasters]
        self._states: dict[Stepper, State] = {}
        actions, columns = streams.counts.shape[1], self.batches[-1].columns().stop
        rows = tangents = 0
        typical = layout.slots(layout.typical)
        with np.errstate(all="ignore"):
            sizes = [self._family_sizes(source, typical) for source in self.rules]
        for source, size in zip(self.rules, sizes, strict=True):
            source.row, source.members = rows, actions if source.rule.per_action else max(size)
            source.tangent = tangents
            rows, tangents = rows + source.members, tangents + source.members * len(source.slots)
        layout.check_size(columns * (rows + tangents + len(layout.thetas) * len(self.evidence)) * (actions + 1))
        self.tables = Tables(
            column=column,
            play=np.zeros((rows, actions + 1, columns)),
            slopes=np.zeros((tangents, actions + 1, columns)),
            share=np.full((rows, columns), -np.inf),
            level=np.zeros((rows, columns)),
            absent=np.zeros((rows, columns), dtype=np.int8),
            evidence=np.zeros((len(self.evidence), columns, actions, len(layout.thetas))),
            mean_evidence=np.zeros((len(self.evidence), 2, actions, columns)),
        )
        for source, size in zip(self.rules, sizes, strict=True):
            self._describe(source, size)
        if not in_step:
            with np.errstate(all="ignore"):
                self._fill_constants(typical)

    def _source(self, rule: Rule, own: dict[str, Parameter], slots: list[int] | None = None) -> Source:
        slots = slots or [self.layout.slot[name] for name in own]
        return Source(rule, own, slots, [Stepper(rule, batch) for batch in self.batches])

    def _family_sizes(self, source: Source, values: Floats) -> list[int]:
        params = source.variants(values, False)[0]
        return [len(stepper.play(stepper.start(params), params)) for stepper in source.steppers]

    def _describe(self, source: Source, sizes: Sequence[int]) -> None:
        """What no choice changes: a family's shares, its first level, and when it is left out."""
        rule, streams, tables = source.rule, self.streams, self.tables
        rows = slice(source.row, source.row + source.members)
        for stepper, size in zip(source.steppers, sizes, strict=True):
            tables.share[source.row : source.row + size, stepper.batch.columns()] = -np.log(size)
            if rule.overrides("aspiration"):
                tables.level[rows, stepper.batch.columns(0)] = stepper.aspiration()
        if rule.omit_last:
            ends = np.roll(streams.opens_run if rule.omit_last == "run" else streams.time == 0, -1)
            tables.absent[rows, tables.column[ends]] = 1

    def _fill_constants(self, values: Floats) -> None:
        for source in self.rules + self.evidence:
            if not source.rule.built_in:
                source.steppers[0].check_learners_apart(source.variants(values, False)[0])
        for source in self.rules:
            if not source.slots:
                self._fill_rule(self.tables, source, values, False)
        thetas = {"theta": np.reshape(self.layout.thetas[: self.layout.theta_steps + 1], (-1, 1, 1))}
        for given, source in enumerate(self.evidence if self.layout.has_grid else []):
            for stepper in source.steppers:
                self._put_grid_evidence(given, stepper, stepper.history(thetas), thetas, None)

    def _put_grid_evidence(
        self, given: int, stepper: Stepper, state: State, params: Params, period: int | None
    ) -> None:
        batch, lanes = stepper.batch, len(params["theta"])
        rows = _as_rows(stepper.play(state, params)[0], batch, lanes, len(batch.cells) if period is None else 1)
        self.tables.evidence[given, batch.columns(period), : rows.shape[1], :lanes] = rows.T

    def _put(
        self, value: Floats, slopes: Floats, array: Floats, batch: Batch, period: int | None, nudges: Floats
    ) -> None:
        rows = _as_rows(array, batch, 1 + len(nudges), len(batch.cells) if period is None else 1)
        columns = batch.columns(period)
        value[: rows.shape[1], columns] = rows[0]
        if len(nudges):
            change = np.subtract(rows[1:], rows[0], out=slopes[: len(nudges), : rows.shape[1], columns])
            if not (smooth := np.abs(change) < _JUMP).all():
                smooth = np.abs(change) < _JUMP * (1 + np.abs(rows[0]).max(axis=0) / 100)
            change *= smooth / nudges

    def _put_play(
        self, tables: Tables, source: Source, plays: list[Floats], batch: Batch, period: int | None, nudges: Floats
    ) -> None:
        for member, play in enumerate(plays):
            slopes = tables.slopes[source.tangent + member * len(source.slots) :]
            self._put(tables.play[source.row + member], slopes, play, batch, period, nudges)

    def _put_reward(
        self, tables: Tables, source: Source, reward: Floats, batch: Batch, period: int | None, nudges: Floats
    ) -> None:
        for member in range(source.members):
            slopes = tables.slopes[source.tangent + member * len(source.slots) :, -1:]
            self._put(tables.play[source.row + member, -1:], slopes, reward, batch, period, nudges)

    def _fill_rule(self, tables: Tables, source: Source, values: Floats, slopes: bool) -> None:
        params, nudges = source.variants(values, slopes)
        for stepper in source.steppers:
            history = stepper.history(params)
            self._put_play(tables, source, stepper.play(history, params), stepper.batch, None, nudges)
            if source.rule.overrides("reward"):
                self._put_reward(tables, source, stepper.reward(history, None, params), stepper.batch, None, nudges)

    def whole(self, values: Floats, slopes: bool) -> Tables:
        """The tables at these values of the slots. Threads may call this at once."""
        tables = self.tables
        if not len(tables.slopes) and not self.evidence:
            return tables
        tables = tables._replace(
            play=tables.play.copy(), slopes=np.empty_like(tables.slopes), mean_evidence=tables.mean_evidence.copy()
        )
        with np.errstate(all="ignore"):
            for source in self.rules:
                if source.slots:
                    self._fill_rule(tables, source, values, slopes)
            for table, source in zip(tables.mean_evidence, self.evidence, strict=True):
                params, nudges = source.variants(values, slopes)
                for stepper in source.steppers:
                    evidence = stepper.play(stepper.history(params), params)[0]
                    self._put(table[0], table[1:], evidence, stepper.batch, None, nudges)
        return tables

    def advance(self, values: Floats, time: int) -> None:
        """Fill the tables for one time, now that the one before it is known."""
        with np.errstate(all="ignore"):
            for given, source in enumerate([*self.evidence, *self.rules]):
                params, none = source.variants(values, False)
                if is_evidence := isinstance(source.rule, Forecaster):
                    params = {"theta": np.reshape([*self.layout.thetas[:-1], values[THETA]], (-1, 1, 1))}
                for stepper in source.steppers:
                    batch, period = stepper.batch, time - stepper.batch.start_time
                    if 0 < period <= len(batch.cells) and source.rule.overrides("reward"):
                        reward = stepper.reward(self._states[stepper], period - 1, params)
                        self._put_reward(self.tables, source, reward, batch, period - 1, none)
                    if not 0 <= period < len(batch.cells):
                        continue
                    state = (
                        stepper.update(self._states[stepper], period - 1, params) if period else stepper.start(params)
                    )
                    self._states[stepper] = state
                    if is_evidence:
                        self._put_grid_evidence(given, stepper, state, params, period)
                    else:
                        self._put_play(self.tables, source, stepper.play(state, params), batch, period, none)
