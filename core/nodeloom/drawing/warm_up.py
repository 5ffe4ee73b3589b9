"""Compiling the kernels that draw, or loading them from the cache."""

import numpy as np

from nodeloom.drawing import raster_numba


def warm_up_drawing() -> None:
    image, field = np.zeros((2, 2), np.uint32), np.zeros((5, 4, 4), np.float32)
    x, colours, place = np.zeros(0, np.float32), np.zeros(0, np.uint32), (1.0, 1.0, 1.0)
    raster_numba.count(x, x, colours, place, field)
    raster_numba.shade(image, field, place, 0.0, 0.0)
    raster_numba.dots(image, x, x, colours, x, place, place, field, (0, 0.0))
    raster_numba.lines(image, field[0], 0, 0.0, 1.0)
