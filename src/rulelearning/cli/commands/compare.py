"""`compare`: rank models."""

from argparse import Namespace

from rulelearning.api import studies
from rulelearning.api.model import Model
from rulelearning.cli.analysis import read_choices, with_reading
from rulelearning.cli.model_options import ModelBuilder
from rulelearning.cli.output import Output
from rulelearning.cli.parallel_options import workers
from rulelearning.inference import comparison
from rulelearning.report import formats
from rulelearning.report.studies import frame_table


def run(args: Namespace) -> Output:
    names = args.models or comparison.STANDARD
    models = [Model(spec) for spec in map(ModelBuilder(args, names), names)]
    data = read_choices(args)
    with workers(args) as options:
        table = studies.compare(data, models, hold_out=args.hold_out, effort=args.effort, **options)
    record = {**table.attrs, "n_choices": data.n_choices, "models": table.reset_index().to_dict("records")}
    return with_reading(args, data, formats.text(frame_table(table)), record)
