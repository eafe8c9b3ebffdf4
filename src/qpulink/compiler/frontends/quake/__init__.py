"""The front end for Quake text, in its custom or generic form."""

from qpulink.compiler.frontends.quake.module import is_quake, read_quake

__all__ = ["is_quake", "read_quake"]
