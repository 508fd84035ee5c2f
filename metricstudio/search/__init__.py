"""Exact and hashed nearest-neighbour search."""
