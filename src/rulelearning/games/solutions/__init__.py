"""Best replies, equilibria and best-reply regions."""
