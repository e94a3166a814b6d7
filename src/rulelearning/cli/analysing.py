"""The commands that take choices: fit, test, compare and report.

Each checks all that it can before its first fit.
"""

import shlex
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rulelearning.api import studies
from rulelearning.api.fit import Fit
from rulelearning.api.model import Model
from rulelearning.cli.choices import input_files, reading
from rulelearning.cli.modelling import Modeller, only
from rulelearning.cli.output import Output, check_writable, say
from rulelearning.cli.running import checkpoint, workers
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import write_whole
from rulelearning.core.pairs import mapping
from rulelearning.core.records import write_record
from rulelearning.data import remarks
from rulelearning.data.experiment import Experiment
from rulelearning.data.feedback import require_feedback
from rulelearning.data.read import read
from rulelearning.inference import comparison, hypotheses
from rulelearning.inference.replicates import check_count
from rulelearning.models.catalogue import DEFAULT
from rulelearning.models.spec import Spec
from rulelearning.report import formats
from rulelearning.report.studies import frame_table
from rulelearning.report.table import of_frame


def fit(args: Namespace) -> Output:
    name = only("-m", args.models, DEFAULT)
    model = Model(Modeller(args, [name])(name))
    if args.bootstrap and args.by:
        raise ModelError("--bootstrap cannot go with --by. Choose one session with --where, and bootstrap it.")
    if not args.bootstrap and (args.kind or args.checkpoint):
        raise ModelError("--kind and --checkpoint belong to a bootstrap. Add --bootstrap N.")
    if args.bootstrap:
        check_count(args.bootstrap, "replicates", 2)
    _check_outputs(args)
    if args.by:
        return _fit_each(args, model)
    data = _read(args)
    with workers(args) as options:
        estimate = _estimate(args, model, data)
        result = (
            estimate.bootstrap(args.bootstrap, kind=args.kind, checkpoint=checkpoint(args), **options)
            if args.bootstrap
            else estimate
        )
    if args.output:
        result.save(args.output)
    return _output(args, data, result, result.to_dict())


def _fit_each(args: Namespace, model: Model) -> Output:
    ending = Path(args.output or "").suffix.lower()
    if args.output and ending not in (".csv", ".json"):
        raise DataError(f"Cannot tell in which format to write {args.output}. End it with .csv or .json.")
    data = _read(args)
    with workers(args) as options:
        fits = model.fit_each(data, args.by, **_search(args), **options)
    frame = fits.to_frame()
    if ending == ".csv":
        write_whole(args.output, formats.csv(of_frame(frame)) + "\n")
    elif ending == ".json":
        write_record(args.output, fits.to_dict())
    return _output(args, data, f"{formats.text(frame_table(frame))}\n\n{fits}", fits.to_dict())


def test(args: Namespace) -> Output:
    name = only("-m", args.models, DEFAULT)
    modeller = Modeller(args, [name, args.null])
    spec = modeller(name)
    check_count(args.bootstrap or 0, "replicates", 0)
    check_writable(args.checkpoint, input_files(args))
    data, null = _read(args), modeller.null(args.null, spec)
    both = [spec, hypotheses.checked_null(spec, mapping("--fix", args.fix), null, data)]
    model = Model(comparison.at_one_level(both, data.feedback, data.anonymous)[0])
    with workers(args) as options:
        result = _estimate(args, model, data).test(
            _public(null), bootstrap=args.bootstrap, checkpoint=checkpoint(args), **options
        )
    return _output(args, data, result, result.to_dict())


def compare(args: Namespace) -> Output:
    names = args.models or comparison.STANDARD
    models = [Model(spec) for spec in map(Modeller(args, names), names)]
    data = _read(args)
    with workers(args) as options:
        table = studies.compare(data, models, hold_out=args.hold_out, effort=args.effort, **options)
    record = {**table.attrs, "n_choices": data.n_choices, "models": table.reset_index().to_dict("records")}
    return _output(args, data, formats.text(frame_table(table)), record)


def report(args: Namespace) -> Output:
    from rulelearning.api.reporting import write_report

    names = args.models or [DEFAULT]
    modeller = Modeller(args, [*names, *args.null])
    specs = [modeller(name) for name in names]
    _check_outputs(args)
    data, nulls = _read(args), [modeller.null(null, specs[0]) for null in args.null]
    with workers(args) as options:
        write_report(
            data,
            [Model(spec) for spec in specs],
            args.output,
            nulls=[_public(null) for null in nulls],
            bootstrap=args.bootstrap or 0,
            fix=mapping("--fix", args.fix),
            effort=args.effort,
            command=shlex.join(["rulelearning", *args.argv]),
            checkpoint=checkpoint(args) if nulls or args.bootstrap else None,
            **options,
        )
    return _output(args, data, f"Wrote {args.output}.", {"report": args.output})


def _check_outputs(args: Namespace) -> None:
    check_writable(args.output, [*input_files(args), args.checkpoint])
    check_writable(args.checkpoint, input_files(args))


def _read(args: Namespace) -> Experiment:
    data = read(**reading(args))
    require_feedback(data)
    if args.json:
        say(remarks.brief(data, rescale=args.rescale))
    return data


def _output(args: Namespace, data: Experiment, result: object, record: Mapping[Any, Any]) -> Output:
    brief = remarks.brief(data, rescale=args.rescale)
    return Output("" if args.json else f"{brief}\n\n{result}", {**record, "reading": brief})


def _search(args: Namespace) -> dict[str, Any]:
    return {"fix": mapping("--fix", args.fix), "method": args.method, "effort": args.effort}


def _estimate(args: Namespace, model: Model, data: Experiment) -> Fit:
    return model.fit(data, **_search(args), seed=args.seed, jobs=args.jobs, progress=True)


def _public(null: str | Spec) -> str | Model:
    return null if isinstance(null, str) else Model(null)
