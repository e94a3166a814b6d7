"""Let a model play an experiment, period by period, through the kernel of the likelihood."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats, Ints, places_by
from rulelearning.data.experiment import MISSING, Experiment
from rulelearning.data.feedback import observe, require_feedback
from rulelearning.data.streams import Streams, empty_streams, tally
from rulelearning.engine import threads
from rulelearning.models.likelihood import Likelihood, at_level
from rulelearning.models.parameters import Parameters, Values
from rulelearning.models.spec import Spec
from rulelearning.models.walker import Walker as Learner

_BLOCKS_AT_ONCE = 10_000
"""Streams × the grid's blocks that are played side by side, which bounds the memory."""


def parameters_for(spec: Spec, data: Experiment) -> Parameters:
    return Parameters(spec, [side.rescaled() if spec.rescale else side for side in data.sides])


def simulate_values(spec: Spec, empty: Experiment, values: Values, seed: int, jobs: int = 1) -> Experiment:
    """As `simulate`, from users' values. One that is left out must have no effect in this design."""
    parameters = parameters_for(spec, empty)
    public, blanks = parameters.public(values)
    working = parameters.to_working(public)
    data = simulate(spec, empty, working[None], seed, jobs)
    if blanks:
        parameters.refuse_blanks(Likelihood.of(spec, data).needed(working, blanks), "this design")
    return data


def simulate(spec: Spec, empty: Experiment, working: Floats, seed: int, jobs: int = 1) -> Experiment:
    """Fill an experiment's slots, but for its gaps. `working` has one row, or one for each session."""
    require_feedback(empty)
    spec = at_level(spec, empty)
    parameters = parameters_for(spec, empty)
    blocks = sum(mix.grid.size ** (len(mix.axes) - 1) if mix.base.grid else 1 for mix in spec.types)
    learners = empty.n_subjects if spec.level == "individual" else np.ones_like(empty.n_subjects)
    chunk = np.cumsum(learners) * blocks // _BLOCKS_AT_ONCE if len(working) == 1 else np.arange(len(working))
    chunks = np.split(np.arange(empty.n_sessions), np.flatnonzero(np.diff(chunk)) + 1)

    def play(number: int) -> Ints:
        streams = empty_streams(empty.take(chunks[number]), spec.level or "population", spec.rescale)
        return _play(parameters, streams, working[number % len(working)], seeds.generator(seed, "choices", number))

    with ThreadPoolExecutor(jobs) as pool:
        actions = list((pool.map if len(chunks) > 1 else map)(play, range(len(chunks))))
    data = replace(empty, action=np.concatenate(actions), simulated=True)
    return data if data.partner is None or data.partner_action is None else _without_stale_partners(data)


def _without_stale_partners(data: Experiment) -> Experiment:
    """Drop what was recorded of the choices of partners who have now chosen afresh."""
    return replace(data, partner_action=np.where(data.partner == MISSING, data.partner_action, MISSING))  # type: ignore[arg-type]


def _play(parameters: Parameters, streams: Streams, working: Floats, rng: np.random.Generator) -> Ints:
    shares = parameters.type_shares(working)
    kind = rng.choice(len(shares), size=len(streams), p=shares / shares.sum())
    players = []
    for layout, part in zip(parameters.layouts, parameters.slices, strict=True):
        learner, values = Learner(layout, streams, in_step=True), layout.slots(working[part])
        out = learner.results()
        players.append((learner, values, out, np.empty((len(streams), learner.memory_length(values, out)))))

    action, place = streams.data.action.copy(), np.empty(len(streams.side), dtype=np.int64)
    slots_by_time = places_by(streams.time[streams.cell_of_slot])
    for time, (cells, slots) in enumerate(zip(places_by(streams.time), slots_by_time, strict=True)):
        for learner, values, out, memory in players:
            learner.tabler.advance(values, time)
            threads.walk_period(learner.history, learner.plan, learner.tabler.tables, values, out, memory, time)
        predicted = np.array([out.predictions[cells] for _, _, out, _ in players])
        cumulative = predicted[kind[streams.stream[cells]], np.arange(len(cells))].cumsum(axis=1)
        place[cells] = np.arange(len(cells))
        rows = place[streams.cell_of_slot[slots]]
        draws = rng.random(len(slots)) * cumulative[:, -1][rows]
        chosen = sum(draws >= column[rows] for column in cumulative.T[:-1])
        action[slots] = made = np.where(action[slots] == MISSING, MISSING, chosen)
        streams.counts[cells] = tally(rows, made, cumulative.shape)
        observe(streams, cells)
    return action
