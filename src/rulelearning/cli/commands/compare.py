"""`compare`: rank models."""

from argparse import Namespace

from rulelearning.cli.analysis import read_choices, with_reading
from rulelearning.cli.model_options import ModelBuilder
from rulelearning.cli.output import Output
from rulelearning.cli.parallel_options import workers
from rulelearning.inference.compare import compare, standard_models


def run(args: Namespace) -> Output:
    build = ModelBuilder(args, args.models)
    models, data = [build(name) for name in args.models], read_choices(args)
    models = models or [build(name) for name in standard_models(data, args.level)]
    with workers(args) as options:
        table = compare(data, models, hold_out=args.hold_out, cluster=args.cluster, effort=args.effort, **options)
    record = {**table.attrs, "n_choices": data.n_choices, "models": table.reset_index().to_dict("records")}
    return with_reading(args, data, table, lambda: record)
