"""A program as one compiled loop over blocks of runs, their periods, and their actions.

A *block* is a run of one game in each vector lane. It is described by whole numbers: where its columns and its game's
constants start, its periods, and for each lane its length, its run and its first row of results by cell.
"""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from rulelearning.engine.single_rule import graph, machine_code
from rulelearning.engine.single_rule.assembly import LANES, Assembly, splat
from rulelearning.engine.single_rule.graph import Node, Program

BLOCK = 3 + 3 * LANES
_POINTERS = ("blocks", "columns", "constants", "values", "out", "scratch", "queue")
_NUMBERS = ("count", "stride", "rows", "wait")
_TYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(_POINTERS), *[ctypes.c_int64] * len(_NUMBERS))
_UNROLLED_WIDTH, _UNROLLED_NODES = 6, 400
"""Up to this width, in a program of up to this size, rows stay in registers and their loops are unrolled."""
_MOST_NODES = 3000
"""A larger graph would take longer to compile than to interpret."""

Index = str | int


class Sink(NamedTuple):
    """What to do with each entry of a result."""

    node: Node
    width: int
    put: Callable[[str, Index], None]


class Kernel(NamedTuple):
    function: Callable[..., None]
    """Each thread takes blocks from the `queue`, two counters, and with `wait` it returns once all are done.

    `stride` is the step from one run's values to the next's. `out` is the memory of `Tables` with `rows` rows.
    """
    scratch: int
    """The floats of working memory that each thread needs."""
    size: int
    """The operations in one period."""


def _reduces(part: Node) -> bool:
    return part.op in ("sum", "max")


def _in_loop(part: Node) -> bool:
    return part.width > 1 or _reduces(part)


def _schedule(nodes: Sequence[Node]) -> tuple[dict[Node, int], int]:
    """When to compute each node, and the results: single numbers at even times, and loops over actions at odd ones.

    Elementwise rows come as late as they can, so that they share a loop with their uses and need no memory.
    """
    time: dict[Node, int] = {}
    for part in nodes:
        fused = part.op in graph.ELEMENTWISE or _reduces(part)
        ready = max((time[a] + (_reduces(a) or not fused) for a in part.args if a in time), default=0)
        time[part] = ready + (ready % 2 != _in_loop(part))
    last = (max(time.values(), default=0) + 1) | 1
    latest = dict.fromkeys(nodes, last)
    for part in reversed(nodes):
        if part.width > 1 and part.op in graph.ELEMENTWISE:
            time[part] = latest[part]
        fused = part.op in graph.ELEMENTWISE or _reduces(part)
        for arg in part.args:
            if arg in latest:
                latest[arg] = min(latest[arg], time[part] if fused else (time[part] - 2) | 1)
    return time, last


class _Writer(Assembly):
    def __init__(self, program: Program, columns: Sequence[Node], constants: Sequence[Node]) -> None:
        super().__init__()
        self.program, self.scratch = program, 0
        self.nodes = program.nodes
        self._unrolled = _UNROLLED_WIDTH if len(self.nodes) <= _UNROLLED_NODES else 1
        self._offsets = {
            part: at
            for parts in (columns, constants)
            for part, at in zip(parts, accumulate((part.width for part in parts), initial=0), strict=False)
        }
        self._period_size = sum(part.width for part in columns)
        self._memory: dict[Node, str] = {}
        self._singles: dict[Node, str] = {}
        self._entries: dict[Node, str] = {}
        self._columns = self._constants = ""

    def _allocate(self, part: Node) -> None:
        if part.width <= self._unrolled:
            self._memory[part] = self.variable(count=part.width)
        else:
            self.entry.append(f"{(name := self.name())} = getelementptr double, ptr %scratch, i64 {self.scratch}")
            self._memory[part], self.scratch = name, self.scratch + part.width * LANES

    def _indices(self, width: int) -> Iterator[Index]:
        if width <= self._unrolled:
            yield from range(width)
        else:
            with self.loop(width) as index:
                yield index

    def _get(self, part: Node, j: Index) -> str:
        if part.op == "number":
            return splat(part.data)
        if found := self._singles.get(part) or self._entries.get(part):
            return found
        j = j if part.width > 1 else 0
        if part.op == "column":
            return self.load(self.address(self._columns, self._offsets[part]), j)
        if part.op == "constant":
            return self.spread(self.load(self.address(self._constants, self._offsets[part], "double"), j, "double"))
        return self.load(self._memory[part], j)

    def _compute(self, part: Node, j: Index) -> str:
        if part.op == "take":
            if isinstance(j, int):
                return self._get(part.args[0], part.data[j])
            table, indices = "@" + self.name()[1:], ", ".join(f"i64 {i}" for i in part.data)
            self.declarations[f"{table} = private constant [{part.width} x i64] [{indices}]"] = None
            return self._get(part.args[0], self.load(table, j, "i64"))
        if part.op == "matvec":
            matrix, row = part.args
            inner, product = matrix.width // part.width, self.variable()
            self.store(splat(0), product)
            for k in self._indices(inner):
                entry = self._get(matrix, self.let(f"add i64 {self.let(f'mul i64 {j}, {inner}')}, {k}"))
                self.store(self.multiply_add(entry, self._get(row, k), self.load(product)), product)
            return self.load(product)
        return self.apply(part.op, *(self._get(arg, j) for arg in part.args))

    def _pass(self, width: int, parts: Sequence[Node], sinks: Sequence[Sink], kept: set[Node]) -> None:
        """One loop over actions."""
        totals = {part: self.variable() for part in parts if _reduces(part)}
        for part in parts:
            if part in totals:
                self.store(splat(-0.0 if part.op == "sum" else float("-inf")), totals[part])
            elif part in kept:
                self._allocate(part)
        for j in self._indices(width):
            for part in parts:
                if part in totals:
                    a, b = self._get(part.args[0], j), self.load(totals[part])
                    both = self.apply("add", a, b) if part.op == "sum" else self.select("ogt", a, b, a, b)
                    self.store(a if j == 0 else both, totals[part])
                else:
                    self._entries[part] = self._compute(part, j)
                    if part in kept:
                        self.store(self._entries[part], self._memory[part], j)
            # A sink may overwrite a state that another one reads.
            for value, sink in [(self._get(sink.node, j), sink) for sink in sinks]:
                sink.put(value, j)
            self._entries.clear()
        self._singles |= {part: self.load(total) for part, total in totals.items()}

    def _section(self, nodes: Sequence[Node], sinks: Sequence[Sink], kept: set[Node]) -> None:
        """Compute the nodes, and pass on the results. The rows in `kept` are wanted afterwards."""
        time, last = _schedule(nodes)
        kept = kept | {arg for part in nodes for arg in part.args if time.get(arg) != time[part]}
        kept |= {sink.node for sink in sinks if time.get(sink.node) != last}
        passes: dict[tuple[int, int], tuple[list[Node], list[Sink]]] = defaultdict(lambda: ([], []))
        for part in nodes:
            passes[time[part], part.args[0].width if _reduces(part) else part.width][0].append(part)
        for sink in sinks:
            passes[last + (sink.width == 1), sink.width][1].append(sink)
        for (_, width), (parts, ends) in sorted(passes.items()):
            if width == 1:
                for part in parts:
                    self._singles[part] = self._compute(part, 0)
            self._pass(width, parts if width > 1 else [], ends, kept)

    def _set(self, state: Node, value: str, j: Index) -> None:
        self.store(value, self._memory[state], j)

    def _scatter(self, rows: Sequence[str], offset: int, value: str, j: Index) -> None:
        for lane, row in enumerate(rows):
            self.store(self.lane(value, lane), self.address(row, offset, "double"), j, "double")

    def _results(self, places: Sequence[str]) -> list[Sink]:
        """Sinks that write each lane's results in its row of the tables."""
        sinks, rows, program = [], self.let("add i64 %rows, 1"), self.program
        for parts, size, before in zip(program.tables, program.widths, accumulate([0, *program.widths]), strict=False):
            table = self.address("%out", self.let(f"mul i64 {rows}, {before}"), "double")
            starts = [self.address(table, self.let(f"mul i64 {place}, {size}"), "double") for place in places]
            for (part, width), offset in zip(parts, accumulate([0, *(width for _, width in parts)]), strict=False):
                sinks.append(Sink(part, width, partial(self._scatter, starts, offset)))
        return sinks

    def _block(self, block: str) -> None:
        columns, constants, periods, *rest = (self.load(block, i, "i64") for i in range(BLOCK))
        lengths, runs, firsts = (rest[i : i + LANES] for i in range(0, len(rest), LANES))
        program, self._constants = self.program, self.address("%constants", constants, "double")
        rows = [self.address("%values", self.let(f"mul i64 {run}, %stride"), "double") for run in runs]
        for part in self.nodes:
            if part.op == "parameter":
                self._singles[part] = self.gathered([self.load(row, part.data, "double") for row in rows])
            elif part.op == "state":
                self._allocate(part)
        steady, varying = ([p for p in self.nodes if p.args and p.varies == varies] for varies in (False, True))
        starts = [Sink(r.first, r.state.width, partial(self._set, r.state)) for r in program.recursions]
        updates = [Sink(r.next, r.state.width, partial(self._set, r.state)) for r in program.recursions]
        wanted = {*program.roots, *(sink.node for sink in updates), *(arg for part in varying for arg in part.args)}
        self._section(steady, starts, wanted)

        def places(rows: Sequence[str], period: Index) -> list[str]:
            active = [self.let(f"icmp slt i64 {period}, {length}") for length in lengths]
            return [self.let(f"select i1 {a}, i64 {row}, i64 %rows") for a, row in zip(active, rows, strict=True)]

        def add(total: str, value: str, _: Index) -> None:
            before = self.load(total)
            self.store(self.select("olt", now, ends, self.apply("add", before, value), before), total)

        totals = [self.variable() for _ in program.roots if program.summed]
        for total in totals:
            self.store(splat(0), total)
        ends = self.gathered([self.let(f"sitofp i64 {length} to double") for length in lengths])
        with self.loop(periods) as period:
            row = self.let(f"mul i64 {self.let(f'add i64 {columns}, {period}')}, {self._period_size}")
            self._columns = self.address("%columns", row)
            if program.summed:
                now = self.spread(self.let(f"sitofp i64 {period} to double"))
                sinks = [Sink(part, 1, partial(add, total)) for part, total in zip(program.roots, totals, strict=True)]
            else:
                sinks = self._results(places([self.let(f"add i64 {first}, {period}") for first in firsts], period))
            self._section(varying, sinks + updates, set())
        if program.summed:
            for sink, total in zip(self._results(places(runs, 0)), totals, strict=True):
                sink.put(self.load(total), 0)

    def module(self) -> str:
        share, finished = self.let(f"add i64 {self.let('lshr i64 %count, 6')}, 1"), self.address("%queue", 1, "i64")
        with self.repeat() as end:
            first = self.let(f"atomicrmw add ptr %queue, i64 {share} seq_cst")
            self.leave_unless(self.let(f"icmp slt i64 {first}, %count"), end)
            stop = self.let(f"add i64 {first}, {share}")
            stop = self.let(f"select i1 {self.let(f'icmp slt i64 {stop}, %count')}, i64 {stop}, i64 %count")
            with self.loop(stop, first) as block:
                self._block(self.address("%blocks", self.let(f"mul i64 {block}, {BLOCK}"), "i64"))
            self.let(f"atomicrmw add ptr {finished}, i64 {self.let(f'sub i64 {stop}, {first}')} seq_cst")
        with self.repeat() as end:
            done = self.let(f"load atomic i64, ptr {finished} seq_cst, align 8")
            self.leave_unless(self.let(f"icmp slt i64 {done}, {self.let('mul i64 %count, %wait')}"), end)
        shared = ("out", "queue")
        pointers = [f"ptr {'' if name in shared else 'noalias '}%{name}" for name in _POINTERS]
        arguments = ", ".join(pointers + [f"i64 %{name}" for name in _NUMBERS])
        head = f"define void @{machine_code.ENTRY}({arguments}) nounwind alignstack(64) {{"
        return "\n".join([*self.declarations, head, *self.entry, *self.lines, "ret void", "}"])


def can_compile(program: Program) -> bool:
    return len(program.nodes) <= _MOST_NODES and all(part.op not in graph.QUESTIONS for part in program.nodes)


@cache
def compiled(program: Program, inputs: Program) -> Kernel:
    """Each period's row has the columns of `inputs`, end to end, and each game's row its constants."""
    writer = _Writer(program, inputs.columns, inputs.constants)
    function = _TYPE(machine_code.load(writer.module()))
    return Kernel(function, writer.scratch, sum(part.width for part in writer.nodes if part.args and part.varies))
