"""Maximum likelihood: the search, the fit that it gives, and saved fits."""
