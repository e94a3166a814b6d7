"""Rules put together: parameters, names, likelihood and simulation."""
