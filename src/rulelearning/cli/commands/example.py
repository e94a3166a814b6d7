"""`example`: write the papers' choices and their game."""

import shlex
from argparse import Namespace

from rulelearning.cli.output import Output
from rulelearning.data import papers


def run(args: Namespace) -> Output:
    choices, games = map(str, papers.write_example(args.directory))
    text = (
        f"Wrote {choices} and {games}: Table 3 of Stahl and Haruvy (2002).\n"
        f"Next: {shlex.join(['rulelearning', 'fit', choices])}"
    )
    return Output(text, {"choices": choices, "games": games})
