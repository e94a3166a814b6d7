"""`fit`: estimate a model."""

from argparse import Namespace
from pathlib import Path

from rulelearning.cli.analysis import fitted, read_choices, search_options, tabled, write_table
from rulelearning.cli.choices import input_files
from rulelearning.cli.model_options import ModelBuilder, only
from rulelearning.cli.output import Output, check_outputs
from rulelearning.cli.parallel_options import checkpoint, workers
from rulelearning.core import file_kinds
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.records import write_record
from rulelearning.core.words import joined
from rulelearning.data.experiment import Experiment
from rulelearning.estimation.fit import Fit
from rulelearning.estimation.separate import Fits
from rulelearning.inference.bootstrap import Bootstrap
from rulelearning.inference.replicates import check_count
from rulelearning.models.catalogue import DEFAULT
from rulelearning.models.model import Model
from rulelearning.report.predictions import check_length


def run(args: Namespace) -> Output:
    name = only("-m", args.models, DEFAULT)
    model = ModelBuilder(args, [name])(name)
    if args.bootstrap and args.by in ("session", "subject"):
        raise ModelError("--bootstrap cannot go with --by. Choose one session with --where, and bootstrap it.")
    if args.predictions and args.by in ("session", "subject"):
        raise ModelError('--predictions cannot go with --by. Let subjects differ with --vary "all ~ (1|subject)".')
    if args.by and args.by not in ("session", "subject"):
        # The levels of a column are one model, whose fit also compares them.
        args.vary, args.by = [*args.vary, f"all ~ {args.by}"], None
        return run(args)
    if not args.bootstrap and (args.kind or args.checkpoint):
        raise ModelError("--kind and --checkpoint belong to a bootstrap. Add --bootstrap N.")
    if args.bootstrap:
        check_count(args.bootstrap, "replicates", 2)
    check_outputs(args, input_files(args), _output_kind(args), (args.predictions, file_kinds.PREDICTIONS))
    if args.by:
        return _fit_separately(args, model)
    data = read_choices(args)
    with workers(args) as options:
        check_length(args.predictions or "", data.n_choices)
        estimate = fitted(args, model, data)
        if args.predictions is not None:
            estimate.augment(args.predictions, force=args.force)
        result = (
            estimate.bootstrap(args.bootstrap, kind=args.kind, checkpoint=checkpoint(args), **options)
            if args.bootstrap
            else estimate
        )
    return _finish(args, data, result)


def _fit_separately(args: Namespace, model: Model) -> Output:
    data = read_choices(args)
    with workers(args) as options:
        fits = model.fit_each(data, args.by, **search_options(args), **options)
    return _finish(args, data, fits)


def _writes_table(args: Namespace) -> bool:
    return Path(args.output or "").suffix.lower() in file_kinds.TABLE_ENDINGS


def _output_kind(args: Namespace) -> file_kinds.Kind:
    if _writes_table(args):
        return file_kinds.BOOTSTRAP_TABLE if args.bootstrap else file_kinds.FIT_TABLE
    if Path(args.output or "").suffix.lower() not in ("", ".json"):
        endings = joined([".json", *file_kinds.TABLE_ENDINGS], "or")
        raise DataError(f"Cannot write a fit as {args.output}. End the name with {endings}.")
    return file_kinds.BOOTSTRAP if args.bootstrap else file_kinds.FIT


def _finish(args: Namespace, data: Experiment, result: Fit | Fits | Bootstrap) -> Output:
    if _writes_table(args):
        write_table(args, result)
    elif args.output:
        write_record(args.output, result.to_dict(), force=args.force)
    return tabled(args, data, result, result.to_dict)
