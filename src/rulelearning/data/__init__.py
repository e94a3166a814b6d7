"""The experiment, its design, its streams, and one reader per format."""
