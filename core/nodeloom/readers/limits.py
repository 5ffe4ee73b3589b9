"""Sizes past which a file is refused at once. Each is well above what people really bring."""

MOST_BYTES = 4 << 30
MOST_FILES = 10_000
MOST_COLUMNS = 10_000
MOST_NESTING = 200
MOST_DECLARED_NODES = 50_000_000
MOST_WEIGHT = 1e100
