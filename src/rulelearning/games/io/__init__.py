"""Games from files, and back to TOML."""
