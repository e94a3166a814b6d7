"""How a planning study begins: its model meets the design, in a pilot that checks the values."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats
from rulelearning.core.cells import label
from rulelearning.core.errors import DataError
from rulelearning.core.words import listing
from rulelearning.data.design import Design, planned
from rulelearning.games.validation import MOST_ACTIONS
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.model import Model
from rulelearning.models.simulate import Simulator, simulate_params
from rulelearning.parameters.map import ParameterMap, Values
from rulelearning.parameters.regressors import Level, level_name


def _as_stored(parameters: ParameterMap, values: Floats) -> Floats:
    """Checkpoints know values by a grid's heights and by the gain."""
    stored = np.array(
        [
            parameters.layout.grid.height(x) if p.kind == "nu" else x
            for p, x in zip(parameters.bounds, values.tolist(), strict=True)
        ]
    )
    for beta1, beta0s in parameters.gains.items():
        stored[beta1] *= 1 - values[beta0s[0]]
    return stored


def _levels(design: Design, columns: Sequence[str]) -> set[Level]:
    try:
        table = pd.DataFrame({name: design.listed.column(name) for name in columns})
    except DataError as error:
        raise DataError(
            f'The model varies by "{":".join(columns)}", which the design lacks. Give a value for each listed session, '
            f'as in columns={{"{columns[-1]}": [1, 2]}} (in a file, columns = {{ "{columns[-1]}" = [1, 2] }}).'
        ) from error
    return {tuple(map(label, row)) for row in table.dropna().drop_duplicates().astype(object).to_numpy()}


def in_design(model: Model, params: Values, design: Design) -> tuple[Model, Values]:
    """A fit's model and values, without the levels of its columns that a design lacks. It may have no others."""
    terms = [term for own in model.terms(MOST_ACTIONS).values() for term in own if term.kind != "random"]
    levels, unused = dict(model.levels), list[str]()
    for term in dict.fromkeys(terms):
        seen, known = _levels(planned(design), term.columns), model.levels.get(term.label)
        if not known or term.kind == "linear":
            continue
        if unseen := sorted(seen - set(known)):
            raise DataError(
                f"The design has {level_name(term, unseen[0])}, which the fit never saw and has no values for. Use "
                f"{listing(map(':'.join, known))}, or fit a model that does not take {term.label} as categories."
            )
        if any(other.kind == "shift" and other.label == term.label for other in terms):
            seen.add(known[0])  # Shifts are measured from it.
        levels[term.label] = [level for level in known if level in seen]
        unused += [form.format(level_name(term, level)) for level in set(known) - seen for form in ("[{}]", "~{}")]
    if not unused or not hasattr(params, "items"):
        return model, params
    return replace(model, levels=levels), {name: x for name, x in params.items() if not name.endswith(tuple(unused))}


def pilot_run(model: Model, design: Design, params: Values, seed: int) -> tuple[Likelihood, Simulator, dict[str, Any]]:
    """One simulated experiment; what makes more; and what identifies them."""
    data = simulate_params(model, design.layout(seeds.generator(seed, "pilot")), params, seed)
    likelihood = model.likelihood(data, jobs=1)
    parameters = likelihood.parameters
    simulator = Simulator(likelihood.model, design, parameters.vector(params))
    identity = {
        "model": model.label,
        "level": model.level,
        "rescale": likelihood.model.rescale,
        "grid": asdict(model.grid),
        "values": _as_stored(parameters, simulator.values),
        "design": data.digest,
    }
    # The digest leaves out the columns.
    columns = [x[parameters.regressors.pattern].tobytes() for x in parameters.regressors.table.values()]
    return likelihood, simulator, identity | ({"columns": zlib.crc32(b"".join(columns))} if columns else {})
