"""The emulated controller. It runs in a process of its own, and imports neither NumPy nor the compiler."""
