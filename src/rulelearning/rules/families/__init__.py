"""The built-in rules, one file per family."""
