"""Null hypotheses by name, as restrictions of a model or as other models."""

from collections.abc import Mapping
from dataclasses import replace

from rulelearning.core.errors import ModelError
from rulelearning.models.names import parse
from rulelearning.models.spec import Spec, named_parameters, type_prefixes

Null = str | Mapping[str, float] | Spec
HOMOGENEITY = "homogeneity"


def assignments(text: str) -> dict[str, float]:
    """Read "beta0=1,beta1=0"."""
    values = {}
    for part in text.split(","):
        name, _, number = (word.strip() for word in part.partition("="))
        try:
            values[name] = float(number)
        except ValueError:
            raise ModelError(f'"{part.strip()}" gives no number. Write NAME=VALUE, as in beta0=1.') from None
    return values


def restrict(spec: Spec, fixed: Mapping[str, float], null: Null) -> tuple[Spec, dict[str, float]]:
    """The model and the fixed values of a null: values, "no-learning", "no-<rule>", or a model."""
    if isinstance(null, Mapping):
        return spec, {**fixed, **null}
    if isinstance(null, str):
        word = null.strip().lower()
        if "=" in word and "(" not in word:
            return restrict(spec, fixed, assignments(null))
        if word == "no-learning":
            learners = [
                prefix for prefix, mix in zip(type_prefixes(spec), spec.types, strict=True) if mix.base.gain
            ]
            if not learners:
                raise ModelError(f"{spec.name} has no rule learning to remove. Name another null.")
            return restrict(
                spec, fixed, {p + name: x for p in learners for name, x in (("beta0", 1), ("beta1", 0))}
            )
        null = _other_model(spec, word)
    names = named_parameters(null)
    return replace(null, level=spec.level, rescale=spec.rescale), {
        n: x for n, x in fixed.items() if n in names
    }


def _other_model(spec: Spec, name: str) -> Spec:
    fewer = [
        replace(mix, added=tuple(rule for rule in mix.added if f"no-{rule.name}" != name))
        for mix in spec.types
    ]
    if [mix.name for mix in fewer] != [mix.name for mix in spec.types]:
        return replace(spec, types=tuple(fewer))
    if name.startswith("no-"):
        options = ", ".join(["no-learning", *(f"no-{rule.name}" for mix in spec.types for rule in mix.added)])
        raise ModelError(f'{spec.name} has nothing for the null "{name}" to remove. Choose from: {options}.')
    words = name.replace("|", "+").replace("*", "+").split("+")
    own = {
        rule.name: rule
        for mix in spec.types
        for rule in mix.rules
        if not rule.built_in and rule.name in words
    }
    return replace(spec, types=parse(name, list(own.values()), spec.types[0].grid, {}))
