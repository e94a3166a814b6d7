"""`power`: show what a design can estimate and detect."""

from argparse import Namespace

from rulelearning.api import studies
from rulelearning.api.model import Model
from rulelearning.cli.design_options import TrueModel, design_files
from rulelearning.cli.model_options import ModelBuilder
from rulelearning.cli.output import Output, check_outputs
from rulelearning.cli.parallel_options import checkpoint, workers
from rulelearning.data.design import Design


def run(args: Namespace) -> Output:
    design, assumed = Design.load(args.design, args.games), TrueModel.one(args)
    builder = ModelBuilder(assumed.args, [assumed.model, args.null or ""])
    spec = builder(assumed.model)
    null = None if args.null is None else builder.null(args.null, spec)
    check_outputs(args, design_files(args))
    with workers(args) as options:
        result = studies.power(
            design,
            Model(spec),
            assumed.values,
            null=null if isinstance(null, str | None) else Model(null),
            sessions=args.sessions,
            replicates=args.replicates,
            alpha=args.alpha,
            checkpoint=checkpoint(args),
            **options,
        )
    return Output(str(result), result.to_dict())
