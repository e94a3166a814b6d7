"""The first simulated experiment of a planning study, which checks its values and identifies its checkpoint."""

from __future__ import annotations

import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats
from rulelearning.core.errors import DataError
from rulelearning.data.design import Design
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.model import Model
from rulelearning.models.simulate import Simulator, simulate_params
from rulelearning.parameters.map import ParameterMap, Values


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


def require_columns(design: Design, model: Model) -> Design:
    for name in model.columns:
        try:
            design.listed.column(name)
        except DataError:
            raise DataError(
                f'{model.name} varies by "{name}", which the design lacks. Give a value for each listed session, as in '
                f'columns={{"{name}": [1, 2]}} (in a file, columns = {{ "{name}" = [1, 2] }}).'
            ) from None
    return design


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
