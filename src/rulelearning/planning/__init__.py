"""Before an experiment is run: what its design can estimate and tell apart."""
