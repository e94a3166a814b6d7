"""The DataFrames that studies return, as text for a terminal."""

import pandas as pd

from rulelearning.report import formats, studies
from rulelearning.report.table import of_frame


def comparison_text(table: pd.DataFrame) -> str:
    """The result of `rulelearning.compare`."""
    return formats.text(studies.comparison_table(table))


def recovery_text(table: pd.DataFrame) -> str:
    """The result of `rulelearning.model_recovery`."""
    return formats.text(studies.recovery_table(table))


def frame_text(frame: pd.DataFrame) -> str:
    return formats.text(of_frame(frame))
