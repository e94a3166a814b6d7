"""A traced rule on streams: its programs, run on any of their runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from rulelearning.core.arrays import Floats, Ints, offsets, places_by, ranges
from rulelearning.data.streams import Streams
from rulelearning.engine.single_rule import graph, interpreter, kernel, programs
from rulelearning.engine.single_rule.blocks import Blocks
from rulelearning.engine.single_rule.graph import Node, Program
from rulelearning.engine.single_rule.steps import Steps, simplified
from rulelearning.parameters.parameter import Parameter
from rulelearning.rules.batches import ByIdentity, seen_part
from rulelearning.rules.rule import Rule
from rulelearning.rules.tracing import trace

_MOST_NODES = 3000
"""A larger graph takes too long to compile, and is interpreted."""


@cache
def _leaves(steps: Steps) -> tuple[tuple[Node, ...], tuple[Node, ...], bool]:
    """The columns and the constants that its programs read, and whether they can be compiled."""
    nodes = graph.needed(
        steps.recursions, [*steps.roots, *steps.highs, programs.counts(steps.actions), programs.CHOSEN]
    )[1]
    columns, constants = (tuple(part for part in nodes if part.op == op) for op in ("column", "constant"))
    return columns, constants, len(nodes) <= _MOST_NODES and all(part.op != "payoffs" for part in nodes)


class _Group:
    """The games in which a rule has one graph."""

    def __init__(self, steps: Steps, streams: Streams, traced: Mapping[int, dict[Node, Floats]]) -> None:
        (self.steps, self._fixed), self.streams, self.sides = simplified(steps), streams, list(traced)
        self._column_nodes, self._constant_nodes, self.compiles = _leaves(self.steps)
        self._constants = dict(traced)
        derived = [part for part in self._constant_nodes if isinstance(part.data, Node)]
        for side, known in traced.items():
            with np.errstate(all="ignore"):
                found = interpreter.evaluate(
                    [part.data for part in derived], known.__getitem__, streams.sides[side], {}
                )
            known |= zip(derived, found, strict=True)

    def _seen(self, side: int, column: Node, cells: Ints) -> Floats:
        if column.data in ("counts", "chosen"):
            counts = self.streams.counts[cells, : self.steps.actions]
            return counts if column.data == "counts" else counts.sum(axis=1, keepdims=True)
        known = isinstance(column.data, tuple)
        part = seen_part(self.streams, column.data[1] if known else column.data, cells, self.streams.sides[side])
        return np.asarray(part[known], float)

    @cached_property
    def _columns(self) -> dict[Node, Floats]:
        """All that no parameter moves, by cell."""
        streams, starts = self.streams, self.streams.run_starts
        tables = tuple(
            ((part.data if isinstance(part.data, Node) else part, part.width),) for part in self._column_nodes
        )
        program = Program(graph.needed(self._fixed, Program((), tables).roots)[0], tables)
        columns = {part: np.empty((len(streams.side), part.width)) for part in self._column_nodes}
        for side in self.sides:
            runs = np.flatnonzero(streams.side[starts[:-1]] == side)
            firsts, lengths = starts[runs], starts[runs + 1] - starts[runs]
            seen = partial(self._seen, side)
            found = interpreter.run(program, streams.sides[side], self._constants[side], seen, _NONE, firsts, lengths)
            cells = ranges(firsts, lengths)
            for column, values in zip(columns.values(), found, strict=True):
                column[cells] = values
        return columns

    def runner(self, sides: Ints, firsts: Ints, lengths: Ints, starts: Ints) -> Runner | None:
        """For those of these runs that are in its games."""
        game = np.full(len(self.streams.sides), -1)
        game[self.sides] = np.arange(len(self.sides))
        if not len(runs := np.flatnonzero(game[sides] >= 0)):
            return None
        games = game[sides[runs]]

        def interpret(program: Program, values: Floats, out: Floats, tables: Sequence[Floats], jobs: int) -> None:
            for side, own in zip(self.sides, (runs[places] for places in places_by(games)), strict=False):
                if len(own):
                    found = interpreter.run(
                        program,
                        self.streams.sides[side],
                        self._constants[side],
                        lambda part, cells: self._columns[part][cells],
                        values if len(values) == 1 else values[own],
                        firsts[own],
                        lengths[own],
                    )
                    rows = own if program.summed else ranges(starts[own], lengths[own])
                    for table, part in zip(tables, found, strict=True):
                        table[rows] = part

        if not self.compiles:
            return interpret
        constants = np.block([[known[part] for part in self._constant_nodes] for known in self._constants.values()])
        blocks = Blocks(runs, games, firsts[runs], lengths[runs], starts[runs], [*self._columns.values()], constants)

        def run(program: Program, values: Floats, out: Floats, tables: Sequence[Floats], jobs: int) -> None:
            function = kernel.compiled(program, self._column_nodes, self._constant_nodes)
            blocks.run(function, values, out, len(tables[0]), jobs)

        return run


Runner = Callable[[Program, Floats, Floats, Sequence[Floats], int], None]
_NONE = np.empty((1, 0))


class CompiledRule:
    """Making one raises `Untraceable` if the rule cannot be compiled."""

    def __init__(self, rule: Rule, streams: Streams, parameters: Mapping[str, Parameter]) -> None:
        self.streams, self._count = streams, len(parameters)
        parts = {part: part for part in ("shares", "own_shares", "payoffs", "choice")}
        if streams.own_role is streams.shown:
            parts["own_shares"] = "shares"
        sources = {"shares": streams.shown, "own_shares": streams.own_role, "payoffs": streams.earned}
        gaps = {part for part, source in sources.items() if np.isnan(source[:, 0]).any()}
        if not streams.counts.any(axis=1).all():
            gaps.add("choice")
        sides = np.unique(streams.side[streams.run_starts[:-1]]).tolist()
        alike: dict[Steps, dict[int, dict[Node, Floats]]] = {}
        traced = trace(rule, [streams.sides[side] for side in sides], parameters, parts, gaps)
        for side, (steps, constants) in zip(sides, traced, strict=True):
            alike.setdefault(steps, {})[side] = constants
        self._groups = [_Group(steps, streams, constants) for steps, constants in alike.items()]
        self._runners: ByIdentity[tuple[int, list[tuple[Steps, Runner]]]] = ByIdentity()

    def _lay_out(self, runs: Ints) -> tuple[int, list[tuple[Steps, Runner]]]:
        firsts, lengths = self.streams.run_starts[runs], np.diff(self.streams.run_starts)[runs]
        starts, sides = offsets(lengths), self.streams.side[firsts]
        runners = [(group.steps, group.runner(sides, firsts, lengths, starts)) for group in self._groups]
        return int(starts[-1]), [(steps, runner) for steps, runner in runners if runner]

    def run(
        self, make: Callable[..., Program], options: Sequence[Any], values: Floats, runs: Ints, jobs: int
    ) -> list[Floats]:
        """The tables of the program `make(steps, *options)`, at values [run or 1, parameter]."""
        values = np.ascontiguousarray(values, float)
        if values.shape not in ((1, self._count), (len(runs), self._count)):
            raise ValueError(f"values of shape {values.shape} for {len(runs)} runs and {self._count} parameters")
        cells, runners = self._runners.get(runs, self._lay_out)
        program = make(self._groups[0].steps, *options)
        rows, widths = len(runs) if program.summed else cells, program.widths
        out, tables, start = np.empty((rows + 1) * sum(widths)), [], 0
        for width in widths:
            tables.append(out[start : start + rows * width].reshape(rows, width))
            start += (rows + 1) * width
        for steps, runner in runners:
            runner(make(steps, *options), values, out, tables, jobs)
        return tables
