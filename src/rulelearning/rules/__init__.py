"""Behavioural rules, one file per family."""
