"""A module for each command, with the function `run`. Only the one that is asked for is imported."""
