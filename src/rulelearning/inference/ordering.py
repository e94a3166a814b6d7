"""A stable order for latent types of one model, which the likelihood cannot tell apart."""

from collections.abc import Mapping

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.inference.space import Space
from rulelearning.models.parameters import Parameters


def order_types(
    parameters: Parameters, fixed: Mapping[str, float], working: Floats, like: Floats | None = None
) -> Floats:
    """Put such types in falling order of their shares, or in the order most `like` other values."""
    types, slices = parameters.spec.types, parameters.slices
    if len(types) == 1 or any(name.startswith("share") for name in fixed):
        return working
    kinds: dict[str, list[int]] = {}
    for k, (mix, prefix) in enumerate(zip(types, parameters.prefixes, strict=True)):
        own = sorted((name.removeprefix(prefix), value) for name, value in fixed.items() if name.startswith(prefix))
        kinds.setdefault(f"{mix.name} {own}", []).append(k)
    shares, order = parameters.type_shares(working), np.arange(len(types))
    for alike in kinds.values():
        if like is None:
            order[alike] = sorted(alike, key=lambda k: -shares[k])
            continue
        from scipy.optimize import linear_sum_assignment

        space = Space(parameters, {})
        mine, theirs = (
            np.array([[*space.point(values)[slices[k]], parameters.type_shares(values)[k]] for k in alike])
            for values in (working, like)
        )
        order[alike] = np.array(alike)[linear_sum_assignment(((theirs[:, None] - mine) ** 2).sum(axis=2))[1]]
    return np.concatenate([*(working[slices[k]] for k in order), shares[order][:-1]])
