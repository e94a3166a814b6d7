"""`fit`: estimate a model."""

from argparse import Namespace
from pathlib import Path

from rulelearning.api.model import Model
from rulelearning.cli.analysis import check_outputs, fitted, read_choices, search_options, with_reading
from rulelearning.cli.model_options import ModelBuilder, only
from rulelearning.cli.output import Output
from rulelearning.cli.parallel_options import checkpoint, workers
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import write_whole
from rulelearning.core.records import write_record
from rulelearning.inference.replicates import check_count
from rulelearning.models.catalogue import DEFAULT
from rulelearning.report import formats
from rulelearning.report.studies import frame_table
from rulelearning.report.table import of_frame


def run(args: Namespace) -> Output:
    name = only("-m", args.models, DEFAULT)
    model = Model(ModelBuilder(args, [name])(name))
    if args.bootstrap and args.by:
        raise ModelError("--bootstrap cannot go with --by. Choose one session with --where, and bootstrap it.")
    if not args.bootstrap and (args.kind or args.checkpoint):
        raise ModelError("--kind and --checkpoint belong to a bootstrap. Add --bootstrap N.")
    if args.bootstrap:
        check_count(args.bootstrap, "replicates", 2)
    check_outputs(args)
    if args.by:
        return _fit_separately(args, model)
    data = read_choices(args)
    with workers(args) as options:
        estimate = fitted(args, model, data)
        result = (
            estimate.bootstrap(args.bootstrap, kind=args.kind, checkpoint=checkpoint(args), **options)
            if args.bootstrap
            else estimate
        )
    if args.output:
        result.save(args.output)
    return with_reading(args, data, result, result.to_dict())


def _fit_separately(args: Namespace, model: Model) -> Output:
    ending = Path(args.output or "").suffix.lower()
    if args.output and ending not in (".csv", ".json"):
        raise DataError(f"Cannot tell in which format to write {args.output}. End it with .csv or .json.")
    data = read_choices(args)
    with workers(args) as options:
        fits = model.fit_each(data, args.by, **search_options(args), **options)
    frame = fits.to_frame()
    if ending == ".csv":
        write_whole(args.output, formats.csv(of_frame(frame)) + "\n")
    elif ending == ".json":
        write_record(args.output, fits.to_dict())
    return with_reading(args, data, f"{formats.text(frame_table(frame))}\n\n{fits}", fits.to_dict())
