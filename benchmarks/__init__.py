"""Timings of the library and the command, beside a JAX peer and the literal equations. The data are simulated."""
