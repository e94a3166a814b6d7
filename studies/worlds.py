"""Simulated experiments whose sessions are alike, or have parameters of their own."""

import rulelearning as rl
from rulelearning.core import seeds
from rulelearning.data.builtin import DESIGN_ARGUMENTS

MODEL = "stahl-haruvy2002"
TRUTH = rl.papers.estimates(MODEL)


def played(model, values, shifts, rng, **design):
    """A design in which each session shifts some parameters, in log-odds, by amounts of its own."""
    columns = design.pop("columns", {}) | {f"{name}_shift": list(own) for name, own in shifts.items()}
    model = rl.model(model, vary=[f"{name} ~ linear({name}_shift)" for name in shifts], rescale="game")
    slopes = {f"{name}~{name}_shift": 1 for name in shifts}
    design = rl.Design(**design, columns=columns or None)
    return model.simulate(design, values | slopes, seed=int(rng.integers(2**62)), jobs=1)


def experiment(sessions, kind, values, *place, times=1):
    """The first `sessions` of the 2002 paper's design, `times` over."""
    rng, design, count = seeds.generator(2002, kind, sessions, *place), DESIGN_ARGUMENTS[MODEL], sessions * times
    herd, tremble, rest = rng.normal(0, 0.3, (3, count))
    shifts = {name: rng.normal(0, sd, count) for name, sd in (("nu1", 0.4), ("theta", 0.5), ("beta1", 0.3))}
    shifts |= {"delta_herd": herd - rest, "epsilon": tremble - rest}
    model, listed = MODEL + "+reciprocity" * ("delta_reciprocity" in values), design["sessions"][:sessions] * times
    return played(model, values, shifts if kind == "unlike" else {}, rng, **design | {"sessions": listed})
