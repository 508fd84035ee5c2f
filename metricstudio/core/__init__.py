"""Errors, options, progress and the numba wrapper."""
