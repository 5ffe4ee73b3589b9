"""Drawing a map without a graphics card or a window: colours, sizes, pixels and picking."""
