from qpulink.cli import main

main()
