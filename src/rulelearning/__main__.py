"""`python -m rulelearning` is the command."""

import sys

from rulelearning.cli.main import program

sys.exit(program())
