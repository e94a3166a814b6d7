"""The mixture over rules: its law of motion, p̂, the log-likelihood and the gradient."""
