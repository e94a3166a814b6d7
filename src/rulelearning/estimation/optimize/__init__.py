"""The search for the highest maximum of a likelihood."""
