"""Numba kernels that rasterise into an image of 0xffRRGGBB pixels.

A `Transform` is (scale, origin x, origin y). It converts map coordinates to grid cells or to
pixels, with rows running downwards.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import float32, int32, njit, uint32, uint64
from numpy.typing import NDArray

from nodeloom.utils.arrays import Floats

Pixels: TypeAlias = NDArray[np.uint32]
Transform: TypeAlias = tuple[float, float, float]

# A disc of this radius has the area of one pixel.
PIXEL_RADIUS = 0.5642
# Points fainter than this would only add rounding errors to the shading.
_MIN_OPACITY = 0.03

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inline = njit(inline="always", fastmath=True, error_model="numpy")


@_inline
def _over(below: Any, colour: Any, opacity: Any) -> Any:
    """Alpha-blend `colour` over `below`: red and blue in one multiplication, green in another."""
    alpha = uint32(int32(opacity * float32(256)))
    rest = uint32(uint32(256) - alpha)
    outer, inner = uint32(0xFF00FF), uint32(0xFF00)
    both = uint32((colour & outer) * alpha + (below & outer) * rest + uint32(0x800080))
    green = uint32((colour & inner) * alpha + (below & inner) * rest + uint32(0x8000))
    return uint32(uint32(0xFF000000) | both >> uint32(8) & outer | green >> uint32(8) & inner)


@_inline
def _clamp(value: Any) -> Any:
    return min(max(value, float32(0)), float32(1))


@_kernel
def count(x: Floats, y: Floats, colours: Pixels, transform: Transform, grid: Floats) -> None:
    """Accumulate (red, green, blue, 1) of each point into its cell of `grid`."""
    scale, left, top = transform
    n_rows, n_columns, _ = grid.shape
    for point in range(len(x)):
        px, py = left + x[point] * scale, top - y[point] * scale
        if (px >= 0) & (px < n_columns) & (py >= 0) & (py < n_rows):
            row, cell, colour = uint64(int32(py)), uint64(int32(px)), int32(colours[point])
            grid[row, cell, 0] += float32(colour >> 16 & 255)
            grid[row, cell, 1] += float32(colour >> 8 & 255)
            grid[row, cell, 2] += float32(colour & 255)
            grid[row, cell, 3] += float32(1)


@_kernel
def shade(
    image: Pixels, field: Floats, to_cells: Transform, fill_opacity: float, line: float
) -> None:
    """Draw filled contours: `fill_opacity` per whole level, and lines of opacity `line`.

    `field` has five planes: red, green, blue, level, and the distance between contours in pixels.
    It is upsampled bilinearly.
    """
    height, width = image.shape
    step, left, top = to_cells
    # The grid rows above and below the current pixel row, upsampled to the image's width.
    rows = np.zeros((2, 5, width), np.float32)
    interpolated, last_row = np.zeros(5 * width, np.float32), -9
    for py in range(height):
        at = top + (py + 0.5) * step - 0.5
        row = int(at)
        while last_row <= row:
            last_row = max(last_row + 1, row)
            _upsample_row(field, last_row, step, left, rows[last_row % 2])
        _lerp(rows[row % 2].ravel(), rows[1 - row % 2].ravel(), float32(at - row), interpolated)
        _shade_row(image[py], interpolated.reshape(5, width), float32(fill_opacity), float32(line))


# LLVM vectorises these loops only if they are separate functions.
@_kernel
def _shade_row(pixels: Pixels, field: Floats, fill_opacity: Any, line: Any) -> None:
    red, green, blue, levels, spacing = field[0], field[1], field[2], field[3], field[4]
    for at in range(len(pixels)):
        nearest = float32(int32(levels[at] + float32(0.5)))
        # Signed distance from the nearest contour in pixels, positive uphill.
        past = (levels[at] - nearest) * spacing[at]
        bands = max(nearest - float32(1) + _clamp(past + float32(0.5)), float32(0))
        edge = _clamp(float32(1.1) - abs(past)) * min(nearest, float32(1))
        colour = uint32(int32(red[at]) << 16 | int32(green[at]) << 8 | int32(blue[at]))
        pixels[at] = _over(pixels[at], colour, _clamp(bands * fill_opacity + edge * line))


@_kernel
def _lerp(above: Floats, below: Floats, fraction: Any, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = above[at] + (below[at] - above[at]) * fraction


@_inline
def _upsample_row(field: Floats, row: int, step: float, left: float, out: Floats) -> None:
    for px in range(out.shape[1]):
        at = left + (px + 0.5) * step - 0.5
        cell, fraction = uint64(int32(at)), float32(at - int32(at))
        for plane in range(5):
            first = field[plane, row, cell]
            out[plane, px] = first + (field[plane, row, cell + uint64(1)] - first) * fraction


@_kernel
def dots(
    image: Pixels,
    x: Floats,
    y: Floats,
    colours: Pixels,
    sizes: Floats,
    transform: Transform,
    to_cells: Transform,
    disc_styles: Floats,
    rim: tuple[int, float],
) -> None:
    """Draw each point as a disc, with the (radius, opacity) of its cell in `disc_styles`.

    `sizes` multiply the radii, unless empty. `rim` is the outline's (colour, width).
    """
    height, width = image.shape
    scale, left, top = transform
    step, cell_left, cell_top = to_cells
    rim_colour, rim_width = uint32(rim[0]), float32(rim[1])
    # The grid's margin in pixels. A disc centred in it may still overlap the image.
    reach = (min(cell_left, cell_top) - 1) / step
    for point in range(len(x)):
        px, py = left + x[point] * scale, top - y[point] * scale
        if (px < -reach) | (px > width + reach) | (py < -reach) | (py > height + reach):
            continue
        row, cell = uint64(int32(cell_top + py * step)), uint64(int32(cell_left + px * step))
        radius, opacity = disc_styles[row, cell, 0], disc_styles[row, cell, 1]
        colour = colours[point]
        if opacity < _MIN_OPACITY:
            continue
        if radius > PIXEL_RADIUS:
            radius *= sizes[point] if len(sizes) else float32(1)
            middle = float32(px), float32(py)
            _disc(image, middle[0], middle[1], radius, colour, opacity, rim_colour, rim_width)
        elif (px >= 0) & (px < width) & (py >= 0) & (py < height):
            at = uint64(int32(py)), uint64(int32(px))
            image[at] = _over(image[at], colour, opacity)


@_inline
def _disc(
    image: Pixels, x: Any, y: Any, radius: Any, colour: Any, opacity: Any, rim: Any, rim_width: Any
) -> None:
    height, width = image.shape
    half = float32(0.5)
    outer = radius + rim_width
    for py in range(max(int32(y - outer), 0), min(int32(y + outer) + 1, height)):
        rise = float32(py) + half - y
        for px in range(max(int32(x - outer), 0), min(int32(x + outer) + 1, width)):
            run = float32(px) + half - x
            inside = radius + half - np.sqrt(run * run + rise * rise)
            pixel = image[uint64(py), uint64(px)]
            if rim_width:
                pixel = _over(pixel, rim, opacity * _clamp(inside + rim_width))
            image[uint64(py), uint64(px)] = _over(pixel, colour, opacity * _clamp(inside))


@_kernel
def lines(image: Pixels, ends: Floats, colour: int, opacity: float, thickness: float) -> None:
    """Draw an antialiased line for each row (x0, y0, x1, y1) of `ends`, in pixels."""
    for line in range(len(ends)):
        x0, y0, x1, y1 = ends[line]
        if abs(x1 - x0) >= abs(y1 - y0):
            _flat_line(image, x0, y0, x1, y1, uint32(colour), opacity, thickness)
        else:
            _flat_line(image.T, y0, x0, y1, x1, uint32(colour), opacity, thickness)


@_inline
def _flat_line(
    image: Pixels, x0: Any, y0: Any, x1: Any, y1: Any, colour: Any, opacity: float, thickness: float
) -> None:
    height, width = image.shape
    slope = np.float64(y1 - y0) / (x1 - x0) if x1 != x0 else 0.0
    reach = thickness / 2 * np.sqrt(1 + slope * slope)
    for px in range(int(max(min(x0, x1), 0)), int(min(max(x0, x1), width))):
        middle = y0 + (px + 0.5 - x0) * slope
        for py in range(int(max(middle - reach, 0)), int(min(middle + reach + 1, height))):
            covered = min(middle + reach, py + 1) - max(middle - reach, py)
            image[py, px] = _over(image[py, px], colour, opacity * max(covered, 0))


@_kernel
def trace(counts: Floats, ends: Floats) -> None:
    """Add each line's length within a cell to `counts`. The `ends` must lie inside the grid."""
    for line in range(len(ends)):
        x0, y0, x1, y1 = ends[line]
        n_steps = int(max(abs(x1 - x0), abs(y1 - y0))) + 1
        dx, dy = (x1 - x0) / n_steps, (y1 - y0) / n_steps
        length = float32(np.sqrt(dx * dx + dy * dy))
        for step in range(n_steps):
            counts[uint64(int32(y0 + step * dy)), uint64(int32(x0 + step * dx))] += length


@_kernel
def wash(image: Pixels, density: Floats, to_cells: Transform, colour: int, strength: float) -> None:
    """Blend `colour` over the image, with the opacities of `density` upsampled bilinearly."""
    height, width = image.shape
    n_rows, n_columns = density.shape
    step, left, top = to_cells
    across = np.clip(left + (np.arange(width) + 0.5) * step - 0.5, 0, n_columns - 1.001)
    cells = across.astype(np.uint32)
    fractions = (across - cells).astype(np.float32)
    first, stop = cells[0], cells[-1] + 2
    between, opacities = np.zeros(n_columns, np.float32), np.zeros(width, np.float32)
    for py in range(height):
        at = top + (py + 0.5) * step - 0.5
        if 0 <= at < n_rows - 1:
            above, below = density[int(at), first:stop], density[int(at) + 1, first:stop]
            _lerp(above, below, float32(at - int(at)), between[first:stop])
            for px in range(width):
                near, far = between[cells[px]], between[cells[px] + uint32(1)]
                opacities[px] = near + (far - near) * fractions[px]
            _wash_row(image[py], opacities, uint32(colour), float32(strength))


@_kernel
def _wash_row(pixels: Pixels, opacities: Floats, colour: Any, strength: Any) -> None:
    for at in range(len(pixels)):
        pixels[at] = _over(pixels[at], colour, opacities[at] * strength)


def warm_up_drawing() -> None:
    """Compile the kernels, or load them from numba's cache."""
    image, field = np.zeros((2, 2), np.uint32), np.zeros((5, 4, 4), np.float32)
    x, colours, transform = np.zeros(0, np.float32), np.zeros(0, np.uint32), (1.0, 1.0, 1.0)
    count(x, x, colours, transform, field)
    shade(image, field, transform, 0.0, 0.0)
    dots(image, x, x, colours, x, transform, transform, field, (0, 0.0))
    lines(image, field[0], 0, 0.0, 1.0)
    trace(field[0], field[1])
    wash(image, field[0], transform, 0, 0.0)
