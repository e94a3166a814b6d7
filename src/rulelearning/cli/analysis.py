"""The steps that fit, test, compare and report share."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from rulelearning.api.fit import Fit
from rulelearning.api.model import Model
from rulelearning.cli.choices import reading
from rulelearning.cli.output import Output, say
from rulelearning.core.pairs import mapping
from rulelearning.data import remarks
from rulelearning.data.experiment import Experiment
from rulelearning.data.feedback import require_feedback
from rulelearning.data.io.read import read
from rulelearning.models.spec import Spec


def read_choices(args: Namespace) -> Experiment:
    data = read(**reading(args))
    require_feedback(data)
    if args.json:
        say(remarks.brief(data, rescale=args.rescale))
    return data


def with_reading(args: Namespace, data: Experiment, result: object, record: Mapping[Any, Any]) -> Output:
    brief = remarks.brief(data, rescale=args.rescale)
    return Output("" if args.json else f"{brief}\n\n{result}", {**record, "reading": brief})


def search_options(args: Namespace) -> dict[str, Any]:
    return {"fix": mapping("--fix", args.fix), "method": args.method, "effort": args.effort}


def fitted(args: Namespace, model: Model, data: Experiment) -> Fit:
    return model.fit(data, **search_options(args), seed=args.seed, jobs=args.jobs, progress=True)


def public_null(null: str | Spec) -> str | Model:
    return null if isinstance(null, str) else Model(null)
