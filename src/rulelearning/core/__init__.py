"""Errors and their wording, seeds, files, and the one parallel map."""
