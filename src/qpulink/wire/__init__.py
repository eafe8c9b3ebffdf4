"""The types and signatures of what crosses the link."""
