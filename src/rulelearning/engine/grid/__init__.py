"""The grid of evidence rules: its sums over rules, which the mixture then takes as a few rows."""
