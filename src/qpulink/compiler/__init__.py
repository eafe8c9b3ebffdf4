"""The compiler: a front end makes a `unit.Unit`, passes rewrite it, and a back end encodes it."""
