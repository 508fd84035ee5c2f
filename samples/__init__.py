"""Small data sets to try; their credits are in README.md."""
