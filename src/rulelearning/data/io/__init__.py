"""From files to an experiment: tables, then rows, then the panel of slots."""
