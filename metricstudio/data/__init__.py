"""Dataset and the file readers."""
