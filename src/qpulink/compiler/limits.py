"""How large a program may be. Past a limit it is refused at once, before time or memory runs out."""

MAX_TEXT_SIZE = 32 * 2**20  # bytes of a file, or characters of a text
MAX_NESTING = 64  # regions and calls of sub-kernels, within each other
MAX_OPERATIONS = 1_000_000  # once every sub-kernel is inlined
