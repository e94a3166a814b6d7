"""Figures, drawn without pyplot: they need no display and change no global setting."""
