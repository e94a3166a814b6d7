"""Estimate, test and compare models of learning in repeated-game experiments."""
