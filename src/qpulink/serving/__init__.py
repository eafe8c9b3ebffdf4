"""Answers calls from controllers that this process does not run."""
