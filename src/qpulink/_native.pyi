SCALARS: tuple[str, ...]
SHAPES: tuple[str, ...]
FUNCTIONS: tuple[str, ...]
GATES: tuple[tuple[str, int, int], ...]
OPCODES: tuple[tuple[str, str, int], ...]
PROGRAM_MAGIC: int
PROGRAM_VERSION: int
LIST_TAG: int
