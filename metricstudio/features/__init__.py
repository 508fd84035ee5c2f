"""Turns a data set into a matrix, fitted on training rows only."""
