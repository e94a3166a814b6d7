"""Errors, seeds, safe files and the one parallel map."""
