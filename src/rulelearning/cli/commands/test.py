"""`test`: test a null hypothesis against a model."""

from argparse import Namespace

from rulelearning.api.model import Model
from rulelearning.cli.analysis import fitted, public_null, read_choices, with_reading
from rulelearning.cli.choices import input_files
from rulelearning.cli.model_options import ModelBuilder, only
from rulelearning.cli.output import Output, check_outputs
from rulelearning.cli.parallel_options import checkpoint, workers
from rulelearning.core.pairs import mapping
from rulelearning.inference import comparison, hypotheses
from rulelearning.inference.replicates import check_count
from rulelearning.models.catalogue import DEFAULT


def run(args: Namespace) -> Output:
    name = only("-m", args.models, DEFAULT)
    builder = ModelBuilder(args, [name, args.null])
    spec = builder(name)
    check_count(args.bootstrap or 0, "replicates", 0)
    check_outputs(args, input_files(args))
    data, null = read_choices(args), builder.null(args.null, spec)
    both = [spec, hypotheses.checked_null(spec, mapping("--fix", args.fix), null, data)]
    model = Model(comparison.at_one_level(both, data.feedback, data.anonymous)[0])
    with workers(args) as options:
        result = fitted(args, model, data).test(
            public_null(null), bootstrap=args.bootstrap, checkpoint=checkpoint(args), **options
        )
    return with_reading(args, data, result, result.to_dict())
