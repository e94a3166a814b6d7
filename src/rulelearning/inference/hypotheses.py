"""Null hypotheses by name, as restrictions of a model or as other models."""

import re
from collections.abc import Mapping
from dataclasses import replace

from rulelearning.core import pairs
from rulelearning.core.errors import ModelError
from rulelearning.core.words import suggestion
from rulelearning.data.experiment import Experiment
from rulelearning.games.validation import MOST_ACTIONS
from rulelearning.inference.homogeneity import several_sessions
from rulelearning.inference.space import Space
from rulelearning.models.names import parse
from rulelearning.models.nesting import embed
from rulelearning.models.simulation import parameters_for
from rulelearning.models.spec import Spec, type_prefixes

Null = str | Mapping[str, float] | Spec


def is_homogeneity(null: object) -> bool:
    return isinstance(null, str) and null.strip().lower() == "homogeneity"


def restrict(spec: Spec, fixed: Mapping[str, float], null: Null) -> tuple[Spec, dict[str, float]]:
    """The model and the fixed values of a null: values, "no-learning", "no-<rule>", or a model."""
    if not isinstance(null, str | Spec):
        if not hasattr(null, "items"):
            raise ModelError(f'The null is {null!r}. Give values such as {{"beta0": 1}}, a name, or a model.')
        return spec, {**fixed, **dict(null.items())}
    if isinstance(null, str):
        word = null.strip().lower()
        if "=" in word and "(" not in word:
            return restrict(spec, fixed, pairs.mapping(f'"{null}"', pairs.numbers(null)))
        if is_homogeneity(null):
            raise ModelError('Homogeneity is tested on a fit, with fit.test("homogeneity"). Name another null.')
        if word == "no-learning":
            learners = [prefix for prefix, mix in zip(type_prefixes(spec), spec.types, strict=True) if mix.base.gain]
            if not learners:
                raise ModelError(f"{spec.name} has no rule learning to remove. Name another null.")
            return restrict(spec, fixed, {p + name: x for p in learners for name, x in (("beta0", 1), ("beta1", 0))})
        null = _other_model(spec, word)
    # In a model that is not nested, a parameter of the same name is another parameter.
    names = embedding.names if (embedding := embed(null, spec, MOST_ACTIONS)) else {}
    inherited = {own: fixed[name] for own, name in names.items() if name in fixed}
    return replace(null, level=spec.level, rescale=spec.rescale), inherited


def checked_null(spec: Spec, fixed: Mapping[str, float], null: Null, data: Experiment) -> Spec:
    """The null's model, refusing at once what a test would refuse only after the alternative's fit."""
    if is_homogeneity(null):
        several_sessions(data)
        return spec
    restricted, values = restrict(spec, fixed, null)
    parameters = parameters_for(restricted, data)
    Space(parameters, parameters.numbers(values))
    return restricted


def _other_model(spec: Spec, name: str) -> Spec:
    fewer = [
        replace(mix, added=tuple(rule for rule in mix.added if f"no-{rule.name.lower()}" != name)) for mix in spec.types
    ]
    if [mix.name for mix in fewer] != [mix.name for mix in spec.types]:
        return replace(spec, types=tuple(fewer))
    if name.startswith("no-"):
        options = ["no-learning"] * any(mix.base.gain for mix in spec.types)
        options += [f"no-{rule.name}" for mix in spec.types for rule in mix.added]
        way_out = suggestion(name, options) if options else "Give values, as in theta=1, or a model."
        raise ModelError(f'{spec.name} has nothing for the null "{name}" to remove. {way_out}')
    words = re.split(r"[\s|*+(]", name)
    own = {
        rule.name: rule
        for mix in spec.types
        for rule in mix.rules
        if rule.name in mix.own_names and rule.name.lower() in words
    }
    return replace(spec, types=parse(name, list(own.values()), spec.types[0].grid, {}))
