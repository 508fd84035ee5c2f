"""Project files and model files."""
