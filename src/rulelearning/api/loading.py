"""Open a saved fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulelearning.api.arguments import checked
from rulelearning.api.fit import Fit
from rulelearning.api.model import model
from rulelearning.api.results import Bootstrap
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import PathLike
from rulelearning.core.records import read_object
from rulelearning.core.words import listing
from rulelearning.data.experiment import Experiment
from rulelearning.inference import saving
from rulelearning.inference.bootstrap import ASSUMES
from rulelearning.inference.intervals import Profile
from rulelearning.inference.outcomes import from_stored
from rulelearning.models.likelihood import Likelihood
from rulelearning.models.names import instance
from rulelearning.rules.families.evidence import Evidence
from rulelearning.rules.grid import Grid
from rulelearning.rules.rule import Rule


def _profile(values: Sequence[float], drops: Sequence[float], design_effect: float) -> Profile:
    values, drops = zip(*sorted(zip(map(float, values), map(float, drops), strict=True)), strict=True)
    return Profile(values, drops, max(1.0, float(design_effect)))


def load(
    path: PathLike,
    data: Experiment | None = None,
    *,
    rules: Sequence[Rule | type[Rule]] = (),
    evidence: Mapping[str, Evidence] | None = None,
) -> Fit:
    """A saved fit. To predict or bootstrap, give its `data` too, and any `rules` or `evidence` of your own.

    The file holds no code, and loading it runs none.
    """
    record = read_object(path)
    fit = Fit.of(saving.read_estimate(path, record))
    if data is not None:
        if checked(data).digest != fit.sample.digest:
            raise DataError(
                f"{path} was fitted to other data. Read the same choices and games, with the same feedback."
            )
        given = {*(instance(rule).name for rule in rules), *(evidence or {})}
        if lacking := [name for name in fit.own_rules if name not in given]:
            raise ModelError(f"{path} uses your own {listing(lacking)}. Pass each to load, in rules= or evidence=.")
        rules = [rule for rule in rules if instance(rule).name in fit.own_rules]
        evidence = {name: kind for name, kind in (evidence or {}).items() if name in fit.own_rules}
        grid = Grid(**fit.grid)  # type: ignore[arg-type]
        spec = model(
            fit.model_name, level=fit.level, rescale=fit.rescale, rules=rules, evidence=evidence, grid=grid
        ).spec
        fit = replace(fit, source=Likelihood.of(spec, data))
        if not abs((loglik := fit.bound_likelihood.loglik(fit.working)) - fit.loglik) < 1e-6 * (1 - fit.loglik):
            raise ModelError(
                f"{path} has the log-likelihood {fit.loglik:.4f}, but its model now gives {loglik:.4f}. "
                "A rule or the file has changed; fit the model again."
            )
    if "bootstrap" not in record:
        return fit
    try:
        stored = record["bootstrap"]
        profiles = {name: _profile(**own) for name, own in stored["profiles"].items()}
        draws = Bootstrap(fit, stored["kind"], stored["seed"], [from_stored(row) for row in stored["draws"]], profiles)
        if draws.kind not in ASSUMES or draws.draws.index.empty or not profiles.keys() <= set(fit.free):
            raise ValueError
    except (AttributeError, KeyError, TypeError, ValueError):
        raise DataError(f"{path} has a damaged bootstrap. Run it again.") from None
    return replace(fit, saved_bootstrap=draws)
