"""Joins devices into a system, and loads and launches kernels on it."""
