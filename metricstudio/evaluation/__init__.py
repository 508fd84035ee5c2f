"""Splits, scores, curves and statistics, on plain arrays."""
