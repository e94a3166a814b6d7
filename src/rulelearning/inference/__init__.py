"""Standard errors, intervals, tests and comparisons of fits."""
