"""Checks and rewrites of the IR, which every front end and back end share."""
