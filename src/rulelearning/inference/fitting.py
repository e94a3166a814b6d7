"""Maximum likelihood: the search, the models that it must not fall below, and what is said of its result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from rulelearning.core import seeds
from rulelearning.core.arrays import Floats
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.parallel import Workers
from rulelearning.core.version import __version__
from rulelearning.inference import diagnosis
from rulelearning.inference.annealing import anneal
from rulelearning.inference.climb import Peak
from rulelearning.inference.effort import FULL, Effort
from rulelearning.inference.estimate import Estimate, Sample
from rulelearning.inference.ordering import order_types
from rulelearning.inference.search import Search
from rulelearning.models import nesting
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.parameters import Values

METHODS = ("multistart", "annealing")
SERIAL = Workers(1)


def lift(likelihood: Likelihood, values: Mapping[str, float]) -> list[Floats]:
    """A nested model's values as working values: exactly, and with some mass given back to every rule."""
    parameters = likelihood.parameters
    exact = parameters.unchecked({name: values[name] for name in values if name in parameters.bounds})
    blank = [i for i, name in enumerate(parameters.names) if math.isnan(values.get(name, math.nan))]
    masses = [i for group in parameters.mass_groups for i in group]
    inside = exact.copy()
    inside[blank] = parameters.typical[blank]
    inside[masses] = 0.8 * exact[masses] + 0.2 * parameters.typical[masses]
    return [exact, inside]


def new_search(
    likelihood: Likelihood, fixed: Mapping[str, float], rng: np.random.Generator, workers: Workers = SERIAL
) -> Search:
    """A search over the parameters that are free and can have an effect."""
    return Search(likelihood, {**fixed, **diagnosis.without_effect(likelihood, fixed)}, rng, workers)


def _search(
    likelihood: Likelihood,
    fixed: Mapping[str, float],
    seed: int,
    effort: Effort,
    workers: Workers,
    done: dict[str, Search],
) -> Search:
    """Search after the model's parts, each exactly as it would be searched alone."""
    spec, actions = likelihood.spec, likelihood.parameters.actions
    known, floors = [], []
    for part in nesting.parts(spec):
        embedding = nesting.embed(part, spec, actions)
        assert embedding is not None
        inherited = {own: fixed[name] for own, name in embedding.names.items() if name in fixed}
        if embedding.rests.keys() & fixed or any(fixed.get(name, x) != x for name, x in embedding.pinned.items()):
            continue
        key = f"{part.name} {inherited}"
        if key not in done:
            done[key] = _search(Likelihood(part, likelihood.streams), inherited, seed, effort, workers, done)
        exact, inside = lift(likelihood, embedding.carry(done[key].named) | dict(fixed))
        known.append(inside)
        floors.append(Peak(likelihood.loglik(exact, workers.count), exact))
    search = new_search(likelihood, fixed, seeds.generator(seed, "search"), workers)
    search.add(floors)
    search.run(effort.suited(likelihood), known)
    return search


def require_choices(count: int) -> None:
    if not count:
        raise DataError("There are no choices to fit. Check the action's column and any where= (--where).")


def fit(
    likelihood: Likelihood,
    fix: Values | None = None,
    *,
    seed: int = 0,
    method: str = "multistart",
    effort: float = 1,
    workers: Workers = SERIAL,
) -> Estimate:
    if method not in METHODS:
        raise ModelError(f'The method is "{method}". Choose "multistart" or "annealing".')
    if not (isinstance(effort, int | float) and 0 < effort <= 1000):
        raise ModelError(f"The effort is {effort!r}. Give a number above 0 and up to 1000; 1 is the usual search.")
    require_choices(int(likelihood.streams.counts.sum()))
    fixed = likelihood.parameters.numbers({} if fix is None else fix)
    if method == "annealing":
        search = new_search(likelihood, fixed, seeds.generator(seed, "search"))
        search.add([anneal(likelihood, search.space, search.rng, effort, workers)])
        search.ends.append(search.best.loglik)
    else:
        search = _search(likelihood, fixed, seed, FULL.times(effort), workers, {})
    return describe(search, fixed, method=method, seed=seed, effort=effort)


def describe(search: Search, fixed: dict[str, float], *, method: str, seed: int, effort: float) -> Estimate:
    likelihood, spec = search.likelihood, search.likelihood.spec
    if not math.isfinite(search.best.loglik):
        raise ModelError(
            f"{spec.name} gives some of these choices no chance, at every value tried. "
            "Free a parameter that is fixed, or add a rule that can play any action."
        )
    parameters = likelihood.parameters
    working, *others = (order_types(parameters, fixed, peak.working) for peak in search.distinct(3))
    values, no_effect = diagnosis.estimates(likelihood, search.space, fixed, working)
    return Estimate(
        model_name=spec.name,
        level=likelihood.streams.level,
        rescale=spec.rescale,
        grid=asdict(spec.types[0].grid),
        own_rules=list(dict.fromkeys(name for mix in spec.types for name in mix.own_names)),
        sample=Sample.of(likelihood.streams),
        values=values,
        loglik=search.best.loglik,
        n_parameters=len(search.space),
        fixed=fixed,
        limits=parameters.limits(),
        on_bound={
            name: end for name, end in diagnosis.on_bounds(search.space, working).items() if name not in no_effect
        },
        no_effect=no_effect,
        gains={
            prefix + "beta1": float(working[part][layout.index["beta1"]])
            for prefix, layout, part in zip(parameters.prefixes, parameters.layouts, parameters.slices, strict=True)
            if layout.scales_gain
        },
        method=method,
        seed=int(seed),
        effort=effort,
        starts=len(search.ends),
        agreed=max(search.agreed, 1),  # The best may have come from polishing one, or from a nested model.
        meanings={name: bounds.meaning for name, bounds in parameters.bounds.items()},
        other_peaks=[parameters.named(other) for other in others],
        version=__version__,
        source=likelihood,
    )
