"""`check`: say how the files were read."""

from argparse import Namespace

from rulelearning.cli.choices import reading
from rulelearning.cli.output import Output
from rulelearning.data.io import read


def run(args: Namespace) -> Output:
    description = read.check(**reading(args))
    return Output(str(description), description.to_dict() if args.json else {})
