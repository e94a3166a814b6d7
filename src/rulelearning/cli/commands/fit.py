"""`fit`: estimate a model."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rulelearning.cli.analysis import fitted, read_choices, search_options, with_reading
from rulelearning.cli.choices import input_files
from rulelearning.cli.model_options import ModelBuilder, only
from rulelearning.cli.output import Output, check_outputs
from rulelearning.cli.parallel_options import checkpoint, workers
from rulelearning.core import file_kinds
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import write_whole
from rulelearning.core.records import write_record
from rulelearning.inference.replicates import check_count
from rulelearning.models.catalogue import DEFAULT
from rulelearning.models.model import Model
from rulelearning.report import formats
from rulelearning.report.export import table
from rulelearning.report.studies import frame_table


def run(args: Namespace) -> Output:
    name = only("-m", args.models, DEFAULT)
    model = ModelBuilder(args, [name])(name)
    if args.bootstrap and args.by in ("session", "subject"):
        raise ModelError("--bootstrap cannot go with --by. Choose one session with --where, and bootstrap it.")
    if args.by and args.by not in ("session", "subject"):
        # The levels of a column are one model, whose fit also compares them.
        args.vary, args.by = [*args.vary, f"all ~ {args.by}"], None
        return run(args)
    if not args.bootstrap and (args.kind or args.checkpoint):
        raise ModelError("--kind and --checkpoint belong to a bootstrap. Add --bootstrap N.")
    if args.bootstrap:
        check_count(args.bootstrap, "replicates", 2)
    check_outputs(args, input_files(args), _output_kind(args))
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
    _save(args, result, result.to_dict)
    return with_reading(args, data, result, result.to_dict)


def _fit_separately(args: Namespace, model: Model) -> Output:
    data = read_choices(args)
    with workers(args) as options:
        fits = model.fit_each(data, args.by, **search_options(args), **options)
    frame = fits.to_frame()
    _save(args, frame, fits.to_dict)
    return with_reading(args, data, f"{formats.text(frame_table(frame))}\n\n{fits}", fits.to_dict)


def _output_kind(args: Namespace) -> file_kinds.Kind:
    ending = Path(args.output or "").suffix.lower()
    if ending == ".csv":
        return file_kinds.BOOTSTRAP_TABLE if args.bootstrap else file_kinds.FIT_TABLE
    if ending not in ("", ".json"):
        raise DataError(f"Cannot write a fit as {args.output}. End the name with .csv or .json.")
    return file_kinds.BOOTSTRAP if args.bootstrap else file_kinds.FIT


def _save(args: Namespace, result: Any, record: Callable[[], Mapping[str, Any]]) -> None:
    if ".csv" in _output_kind(args).endings:
        write_whole(args.output, table(result, format="csv"), force=args.force)
    elif args.output:
        write_record(args.output, record(), force=args.force)
