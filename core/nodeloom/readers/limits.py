"""Sizes past which a file is refused at once. Each is well above what people really bring."""

MOST_BYTES = 4 << 30
# Past this size, unpacking may grow a file only so many times.
SMALL_BYTES, MOST_PACKING = 1 << 26, 500
MOST_FILES = 10_000
MOST_COLUMNS = 10_000
MOST_CELLS = 1_000_000_000
MOST_NESTING = 200
MOST_DECLARED_NODES = 50_000_000
# Past this many, the declared nodes must be in some proportion to what the file holds.
FEW_NODES, NODES_AN_ENTRY = 2_000_000, 100
MOST_WEIGHT = 1e100
