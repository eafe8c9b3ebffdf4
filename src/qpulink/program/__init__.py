"""Compiled kernels, and the binary program that the emulated controller runs."""
