"""What a game pays: one protocol, and a module for each kind of game."""
