"""Payoffs, best replies, equilibria and regions, and the files that hold games."""
