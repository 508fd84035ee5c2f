"""Plots. They take runs and a theme and know nothing of the session, so they can also be drawn into files."""
