"""A stable order for latent types of one model, which the likelihood cannot tell apart."""

from collections.abc import Mapping

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.models.likelihood import Likelihood
from rulelearning.parameters.space import Space


def order_types(
    likelihood: Likelihood, fixed: Mapping[str, float], values: Floats, like: Floats | None = None
) -> Floats:
    """Put such types in falling order of their shares, or in the order most `like` other values."""
    model, parameters = likelihood.model, likelihood.parameters
    by_share = [
        [i for i, e in enumerate(parameters.entries.values()) if e.base == name] for name in model.share_names[:-1]
    ]
    pinned = any(
        parameters.names[i] in fixed or not parameters.entries[parameters.names[i]].is_value
        for own in by_share
        for i in own
    )
    if len({mix.name for mix in model.types}) == len(model.types) or pinned or len(set(map(len, by_share))) > 1:
        return values
    kinds: dict[str, list[int]] = {}
    places = [
        [i for i, name in enumerate(parameters.names) if f"type{k + 1}." in name] for k in range(len(model.types))
    ]
    for k, mix in enumerate(model.types):
        own = [(parameters.names[i].replace(f"type{k + 1}.", ""), fixed.get(parameters.names[i])) for i in places[k]]
        kinds.setdefault(f"{mix.name} {own}", []).append(k)

    def shares(at: Floats) -> Floats:
        """[type, cell]."""
        return np.vstack([named := at[by_share], np.maximum(1 - named.sum(axis=0), 0).round(15)])

    order = np.arange(len(model.types))
    for alike in kinds.values():
        if like is None:
            order[alike] = sorted(alike, key=lambda k: -shares(values)[k].mean())
            continue
        from scipy.optimize import linear_sum_assignment

        space = Space(parameters, {})
        mine, theirs = (
            np.array([[*space.point(at)[[space.places.index(i) for i in places[k]]], *shares(at)[k]] for k in alike])
            for at in (values, like)
        )
        order[alike] = np.array(alike)[linear_sum_assignment(((theirs[:, None] - mine) ** 2).sum(axis=2))[1]]
    ordered = values.copy()
    for k, source in enumerate(order):
        ordered[places[k]] = values[places[source]]
    ordered[by_share] = shares(values)[order[:-1]]
    return ordered
