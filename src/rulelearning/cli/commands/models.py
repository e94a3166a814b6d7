"""`models`: list the models and rules."""

import textwrap
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from rulelearning.cli.model_options import named_in, own_rules
from rulelearning.cli.output import Output
from rulelearning.models.catalogue import BASES, DEFAULT, NAMED_TYPES, RIVALS, RULES, summary_of
from rulelearning.models.mix import Mix
from rulelearning.models.model import Model, model
from rulelearning.models.names import option_types
from rulelearning.parameters.parameter import Parameter
from rulelearning.rules.families.strategies import AUTOMATA
from rulelearning.rules.rule import Rule

_HOW = f"""The default is {DEFAULT}. Add rules with +, as in {DEFAULT}+reciprocity, and set their options
as in "+rule(option=value)". Latent types are "ewa|cournot" or "2*ewa".
"strategies(ALLD,GRIM,TFT)" chooses among {", ".join(automaton.name for automaton in AUTOMATA.values())}.
"rulelearning models MODEL" explains a model's parameters."""


def run(args: Namespace) -> Output:
    own = own_rules(args.rules)
    if args.model is not None:
        return _one_model(model(args.model, rules=named_in(args.model, own)))
    summaries = {name: base.summary for name, base in BASES.items()}
    summaries |= {kind.name: summary_of(kind) for kind in RIVALS} | NAMED_TYPES
    record = {
        "models": {
            name: {"summary": summary, "parameters": _explained(model(name).declared())}
            for name, summary in summaries.items()
        },
        "rules": {rule.name: _rule(rule) for rule in [*(kind() for kind in RULES.values()), *own]},
    }
    width = 4 + max(len(name) for entries in record.values() for name in entries)
    lines = []
    for heading, entries in zip(("Models", "Rules to add to any model"), record.values(), strict=True):
        lines += [heading, *(_entry(name, entry, width) for name, entry in entries.items()), ""]
    return Output("\n".join([*lines, _HOW]), record)


def _one_model(own: Model) -> Output:
    parameters = _explained(own.declared())
    width = max(map(len, parameters), default=0)
    lines = [f"  {name:{width}}  {p['low']:>5g} to {p['high']:<5g} {p['meaning']}" for name, p in parameters.items()]
    heading = f"{own.name}, with bounds for payoffs from 0 to 100" if lines else f"{own.name} has no parameters."
    return Output("\n".join([heading, *lines]), {"model": own.name, "parameters": parameters})


def _explained(parameters: Mapping[str, Parameter]) -> dict[str, dict[str, Any]]:
    scaled = {name: parameter.for_payoffs(100) for name, parameter in parameters.items()}
    return {name: {"low": p.low, "high": p.high, "meaning": p.meaning} for name, p in scaled.items()}


def _rule(rule: Rule) -> dict[str, Any]:
    options = option_types(type(rule)) if rule.built_in else {}
    return {
        "summary": summary_of(type(rule)),
        "parameters": _explained(Mix(BASES["uniform"], (rule,)).parameters()),
        "options": {name: "|".join(words or ["NUMBER"]) for name, words in options.items()},
    }


def _entry(name: str, entry: Mapping[str, Any], width: int) -> str:
    options = ", ".join(f"{option}={words}" for option, words in entry.get("options", {}).items())
    parts = [entry["summary"], ", ".join(entry["parameters"]), options and f"options: {options}"]
    lines = [line for part in parts for line in textwrap.wrap(part, 110 - width)]
    return f"  {name}".ljust(width) + ("\n" + " " * width).join(lines)
