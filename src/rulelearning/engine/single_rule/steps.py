"""A rule's steps as a graph, and the rewriting that leaves the least to do at each evaluation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from rulelearning.engine.single_rule import graph
from rulelearning.engine.single_rule.graph import Node, Recursion, node


class Steps(NamedTuple):
    actions: int
    recursions: tuple[Recursion, ...]
    plays: tuple[Node, ...]
    """The probabilities of each member of the family. A logit rule has none."""
    logits: Node | None
    """Those of a logit rule, or of a play that is their softmax."""
    log_play: Node | None
    """The log of the play, where the rule gives that itself."""
    reward: Node | None
    """NaN stands for the rule's payoff, and infinity for a reward that breaks the interface."""
    valid: Node
    """Whether the play keeps to the interface."""
    highs: tuple[Node, ...]
    """Each parameter's upper bound."""

    @property
    def roots(self) -> list[Node]:
        return [part for part in (*self.plays, self.logits, self.log_play, self.reward, self.valid) if part]


def _substituted(steps: Steps, recursions: Sequence[Recursion], given: Mapping[Node, Node]) -> Steps:
    new = graph.substituted([*steps.roots, *(part for recursion in recursions for part in recursion)], given)
    logits, log_play, reward = (part and new[part] for part in (steps.logits, steps.log_play, steps.reward))
    plays = tuple(new[play] for play in steps.plays)
    steps = Steps(steps.actions, (), plays, logits, log_play, reward, new[steps.valid], steps.highs)
    moved = [Recursion(r.state, new[r.first], new[r.next]) for r in recursions]
    return steps._replace(recursions=graph.needed(moved, steps.roots)[0])


def _moved_by_parameters(steps: Steps) -> set[Node]:
    recursions, nodes = graph.needed(steps.recursions, steps.roots)
    moved = {part for part in nodes if part.op == "parameter"}
    while True:
        for part in nodes:
            if not moved.isdisjoint(part.args):
                moved.add(part)
        if not (more := {r.state for r in recursions if not moved.isdisjoint(r)} - moved):
            return moved
        moved |= more


def _product_recursion(product: Node, recursion: Recursion, moved: set[Node]) -> Recursion | None:
    """That of a matrix times a state, if the state is a running weighted sum of rows that no parameter moves.

    So the payoffs against a forecast follow the forecast's own recursion, at a cost that is linear in the actions.
    """
    matrix, state = product.args[0], node("state", width=product.width, data=product)
    times = {recursion.state: state}
    for part in graph.ordered([recursion.next]):
        weights = [arg for arg in part.args if arg.width == 1]
        linear = {
            "add": not weights,
            "subtract": not weights,
            "negative": True,
            "multiply": len(weights) == 1,
            "divide": weights == [*part.args[1:]],
            "where": weights == [*part.args[:1]],
        }
        if part.width == recursion.state.width and part not in moved:
            times[part] = graph.matvec(matrix, part, product.width)
        elif linear.get(part.op) and part.width > 1 and all(arg in times or arg in weights for arg in part.args):
            times[part] = graph.apply(part.op, *(times.get(arg, arg) for arg in part.args))
    if recursion.next not in times:
        return None
    return Recursion(state, graph.matvec(matrix, recursion.first, product.width), times[recursion.next])


def _without_products(steps: Steps) -> Steps:
    moved, of = _moved_by_parameters(steps), {r.state: r for r in steps.recursions}
    added = {}
    for part in graph.needed(steps.recursions, steps.roots)[1]:
        of_state = part.op == "matvec" and part.args[1] in of and part.args[1].width > 1 and part in moved
        if of_state and (recursion := _product_recursion(part, of[part.args[1]], moved)):
            added[part] = recursion
    recursions = (*steps.recursions, *added.values())
    return _substituted(steps, recursions, {part: recursion.state for part, recursion in added.items()})


@cache
def simplified(steps: Steps) -> tuple[Steps, tuple[Recursion, ...]]:
    """The steps with a column or a constant in place of all that no parameter moves, and the recursions of that."""
    steps = _without_products(steps)
    moved = _moved_by_parameters(steps)
    fixed = {
        part: node("column" if part.varies else "constant", width=part.width, data=part)
        for part in graph.needed(steps.recursions, steps.roots)[1]
        if part not in moved and (part.args or part.op == "state")
    }
    recursions = [r for r in steps.recursions if r.state in moved]
    return _substituted(steps, recursions, fixed), tuple(r for r in steps.recursions if r.state in fixed)
