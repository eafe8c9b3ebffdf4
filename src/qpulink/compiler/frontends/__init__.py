"""Each front end turns one kind of source into a `qpulink.compiler.unit.Unit`."""
