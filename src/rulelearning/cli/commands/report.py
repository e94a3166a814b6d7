"""`report`: write one HTML page."""

import shlex
from argparse import Namespace

from rulelearning.cli.analysis import read_choices, with_reading
from rulelearning.cli.choices import input_files
from rulelearning.cli.model_options import ModelBuilder
from rulelearning.cli.output import Output, check_outputs
from rulelearning.cli.parallel_options import checkpoint, workers
from rulelearning.core import file_kinds
from rulelearning.core.files import write_whole
from rulelearning.core.pairs import mapping
from rulelearning.data.remarks import notes_on
from rulelearning.models.catalogue import DEFAULT
from rulelearning.report.analysis import write_report


def run(args: Namespace) -> Output:
    names = args.models or [DEFAULT]
    builder = ModelBuilder(args, [*names, *args.null])
    models = [builder(name) for name in names]
    check_outputs(args, input_files(args), file_kinds.REPORT)
    data, nulls = read_choices(args), [builder.null(null, models[0]) for null in args.null]
    with workers(args) as options:
        page = write_report(
            data,
            models,
            nulls=nulls,
            cluster=args.cluster,
            bootstrap=args.bootstrap or 0,
            fix=mapping("--fix", args.fix),
            effort=args.effort,
            command=shlex.join(["rulelearning", *args.argv]),
            checkpoint=checkpoint(args) if nulls or args.bootstrap else None,
            **options,
        )
    write_whole(args.output, page, force=args.force)
    text = "\n".join([*notes_on(data), "", f"Wrote {args.output}."])
    return Output(text, with_reading(data, {"report": args.output}))
