"""What is computed from a rule's steps: its play, or its log-likelihood alone, with their derivatives."""

from collections.abc import Sequence
from functools import cache, reduce

from rulelearning.engine.single_rule import graph
from rulelearning.engine.single_rule.derivatives import Tangents, differentiate
from rulelearning.engine.single_rule.graph import INFINITY, NAN, ZERO, Node, Program, Recursion, apply, where
from rulelearning.engine.single_rule.steps import Steps

CHOSEN = graph.node("column", data="chosen")
"""The number of choices in a cell."""
OPENS = graph.node("column", data="opens")
"""Whether a cell is the first of its run."""


def counts(actions: int) -> Node:
    return graph.node("column", width=actions, data="counts")


def _derivatives(steps: Steps, roots: Sequence[Node], gradient: bool) -> tuple[list[Recursion], list[Tangents]]:
    found = [differentiate(steps.recursions, roots, *bound) for bound in enumerate(steps.highs) if gradient]
    return [*steps.recursions, *(r for recursions, _ in found for r in recursions)], [tangents for _, tangents in found]


def _log_play(steps: Steps) -> Node:
    """That of the rule alone, whose family's members have equal shares."""
    if steps.logits:
        return graph.softmax(steps.logits, steps.actions)[1]
    return steps.log_play or apply("log", reduce(Node.__add__, steps.plays) / graph.number(len(steps.plays)))


@cache
def by_cell(recursions: tuple[Recursion, ...], rows: tuple[Node, ...]) -> Program:
    return Program(recursions, [[(row, row.width)] for row in rows], summed=False)


def everything(steps: Steps) -> Program:
    """One that reads all the columns and constants that `plays` and `likelihood` may read."""
    return by_cell(steps.recursions, (*steps.roots, *steps.highs, counts(steps.actions), CHOSEN))


@cache
def plays(steps: Steps, members: int, actions: int, in_logs: bool, gradient: bool) -> Program:
    """Four tables, as in `Plays`, padded to these members and actions. The play is NaN where it is not valid."""
    rows = [_log_play(steps)] if in_logs else list(steps.plays)
    rewards = [steps.reward] if steps.reward else []
    recursions, tangents = _derivatives(steps, rows + rewards, gradient)
    lacking, spare, none = members - len(rows), actions - steps.actions, -INFINITY if in_logs else ZERO
    play = [part for row in rows for part in ((where(steps.valid, row, NAN), steps.actions), (none, spare))]
    changes = [part for row in rows for of in tangents for part in ((of[row], steps.actions), (ZERO, spare))]
    tables = [
        [*play, (none, lacking * actions)],
        [*changes, (ZERO, lacking * actions * len(tangents))],
        [(reward, 1) for reward in rewards],
        [(of[reward], 1) for reward in rewards for of in tangents],
    ]
    return Program(recursions, tables, summed=False)


@cache
def one_period(steps: Steps, members: int, actions: int, in_logs: bool) -> Program:
    """For simulation: the play, the reward of the period before, and each state, as tables.

    The columns are what was seen in that period, its states, and `OPENS`.
    """
    whole = plays(steps, members, actions, in_logs, False)
    recursions, rewards = whole.recursions, [part for part, _ in whole.tables[2]]
    old = {r.state: graph.node("column", width=r.state.width, data=i) for i, r in enumerate(recursions)}
    before = graph.substituted([*rewards, *(r.next for r in recursions)], old)
    states = {r.state: where(OPENS, r.first, before[r.next]) for r in recursions}
    now = graph.substituted(whole.roots, states)
    tables = [
        [(now[part], width) for part, width in whole.tables[0]],
        [(before[reward], 1) for reward in rewards],
        *([(value, state.width)] for state, value in states.items()),
    ]
    return Program([], tables, summed=False)


def _at_choice(row: Node, choice: Node) -> Node:
    """The entry of the one action that was chosen. Elementwise operations are done for that action alone."""
    entry: dict[Node, Node] = {}
    inputs = graph.ordered([row], lambda part: part.args if part.width > 1 and part.op in graph.ELEMENTWISE else ())
    for part in inputs:
        if part.width == 1:
            entry[part] = part
        elif part.op in graph.ELEMENTWISE:
            entry[part] = graph.rebuilt(part, [entry[arg] for arg in part.args])
        else:
            entry[part] = graph.total(where(choice, part, ZERO), part.width)
    return entry[row]


@cache
def likelihood(steps: Steps, one_choice: bool, gradient: bool, summed: bool) -> Program:
    """Two tables: Σ n ln p̂ for the rule alone, or NaN where its play is not valid; and the derivatives of that."""
    n, width, log_play = counts(steps.actions), steps.actions, _log_play(steps)
    # Only a logit rule, which has no plays, is sure to give every action a chance.
    times = graph.times if steps.plays else Node.__mul__
    if one_choice and not steps.logits:
        term = where(CHOSEN, _at_choice(log_play, n), ZERO)
    else:
        term = graph.total(times(n, log_play), width)
    recursions, tangents = _derivatives(steps, [steps.logits or term], gradient)
    if steps.logits:
        surprise = n - CHOSEN * graph.softmax(steps.logits, width)[0]
        scores = [graph.total(times(surprise, of[steps.logits]), width) for of in tangents]
    else:
        scores = [of[term] for of in tangents]
    if steps.plays:
        scores = [where(apply("equal", term, -INFINITY), ZERO, score) for score in scores]
    return Program(recursions, [[(where(steps.valid, term, NAN), 1)], [(score, 1) for score in scores]], summed)
