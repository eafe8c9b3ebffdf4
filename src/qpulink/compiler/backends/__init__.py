"""Each back end encodes a `Unit` for one target."""
