"""Search, bootstrap, tests, comparison and power."""
