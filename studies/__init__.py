"""Seeded Monte Carlo studies of the statistics and the search. All their data are simulated."""
