"""Parameters, and the one map from a search's point to each stream's values."""
