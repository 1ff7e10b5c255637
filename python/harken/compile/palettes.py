"""Palettization: each weight indexes a table, except for a few outliers that are kept exactly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken.checkpoints.checkpoint import Floats
from harken.compile.packing import byte_panels, integer_unit, pad_outputs, quantise, to_half, unpack

# The bits of each matrix, by its layer's name.
Recipe: TypeAlias = Mapping[str, int]

WIDTHS = (2, 3, 4, 6, 8)  # bits; the widths that Core ML has too

_TABLE_BYTES = 64
_GROUP = 256

# Weights are sorted into bins, in units of their row's spread, and the table is fitted to those.
_BINS_PER_UNIT = 128
_MAX_UNITS = 16
_CENTRES = np.arange(-_MAX_UNITS * _BINS_PER_UNIT, _MAX_UNITS * _BINS_PER_UNIT + 1) / _BINS_PER_UNIT


@dataclass(frozen=True)
class Palettized:
    """weight = table[indices] * scales[:, None] + outliers. The table holds whole numbers."""

    indices: NDArray[np.uint8]
    table: Floats
    scales: Floats
    outlier_positions: NDArray[np.intp]  # flat, ascending
    outlier_values: NDArray[np.float16]

    def dense(self) -> Floats:
        weight = self.table[self.indices] * self.scales[:, None]
        weight.ravel()[self.outlier_positions] += self.outlier_values
        return weight

    def pack(self) -> tuple[NDArray[np.uint8], Floats]:
        """The bytes that cpp/src/kernels/formats/palette.h describes, and the scales."""
        bits = len(self.table).bit_length() - 1
        table = np.zeros(_TABLE_BYTES, np.uint8)
        indices = byte_panels(pad_outputs(self.indices)).reshape(-1, _GROUP)
        if bits < 8:
            table[: len(self.table)] = self.table + 128
            low = 2 if bits < 4 else 4
            fields = [_field(indices & (2**low - 1), low)]
            indices = np.hstack(
                fields + ([_field(indices >> low, bits - low)] if bits > low else [])
            )
        outputs, inputs = np.divmod(self.outlier_positions, self.indices.shape[1])
        starts = np.searchsorted(outputs, np.arange(len(self.indices) + 1)).astype(np.uint32)
        outliers = np.stack([inputs.astype(np.uint16), self.outlier_values.view(np.uint16)], axis=1)
        parts = [part.ravel().view(np.uint8) for part in (table, indices, starts, outliers)]
        return np.concatenate(parts), pad_outputs(self.scales)


def palettize(matrix: Floats, bits: int, outlier_share: float = 0) -> Palettized:
    """An (outputs, inputs) matrix. Eight bits are plain int8, which needs no outliers."""
    if bits == 8:
        values, scales = quantise(matrix)
        indices = values.view(np.uint8) ^ np.uint8(128)
        table = np.arange(-128, 128, dtype=np.float32)
        return Palettized(indices, table, scales, np.zeros(0, np.intp), np.zeros(0, np.float16))

    histogram = _Histogram(matrix, outlier_share)
    levels = histogram.levels(bits)
    indices = _nearest(levels).astype(np.uint8)[histogram.bins]
    unit = integer_unit(levels.astype(np.float32)[indices]).max()
    table = np.rint(levels / unit).astype(np.float32)
    scales = histogram.spreads * unit
    positions = np.flatnonzero(~histogram.is_inlier[histogram.bins])
    rounded = table[indices.ravel()[positions]] * scales[positions // matrix.shape[1]]
    return Palettized(indices, table, scales, positions, to_half(matrix.flat[positions] - rounded))


def unpack_nibbles(packed: NDArray[np.uint8], scales: Floats, inputs: int) -> Floats:
    """The matrix of a packed palette of 4 bits without outliers, with its outputs still padded."""
    pairs = packed[_TABLE_BYTES:][: len(scales) * inputs // 2].reshape(-1, _GROUP // 2)
    return unpack(packed[np.hstack([pairs & 15, pairs >> 4])], scales)


def relative_errors(matrix: Floats) -> dict[int, float]:
    """The mean squared error at each width, in units of the rows' spread."""
    histogram = _Histogram(matrix, 0)
    # Rounding the table to whole numbers adds about as much as int8 loses.
    floor = float(np.mean((integer_unit(matrix) / histogram.spreads) ** 2)) / 12
    return {bits: floor + (histogram.error(bits) if bits < 8 else 0) for bits in WIDTHS}


class _Histogram:
    def __init__(self, matrix: Floats, outlier_share: float) -> None:
        # Use the mean magnitude, which outliers affect less than a standard deviation.
        self.spreads: Floats = np.maximum(np.abs(matrix).mean(axis=1), np.float32(1e-12))
        middle = len(_CENTRES) // 2
        bins = matrix * (_BINS_PER_UNIT / self.spreads)[:, None]
        bins += middle + 0.5
        self.bins = bins.clip(0, len(_CENTRES) - 1, out=bins).astype(np.uint16)
        counts = np.bincount(self.bins.ravel(), minlength=len(_CENTRES))
        distances = np.abs(np.arange(len(_CENTRES)) - middle)
        within = np.cumsum(np.bincount(distances, counts))
        self.is_inlier = distances <= np.searchsorted(within, (1 - outlier_share) * matrix.size)
        self._shares = counts * self.is_inlier / matrix.size

    def levels(self, bits: int) -> NDArray[np.float64]:
        """Lloyd's algorithm, from the spacing that is best for many levels."""
        density = np.cumsum(np.cbrt(self._shares))
        quantiles = (np.arange(2**bits) + 0.5) / 2**bits
        levels: NDArray[np.float64] = _CENTRES[np.searchsorted(density, quantiles * density[-1])]
        for _ in range(30):
            nearest = _nearest(levels)
            shares = np.bincount(nearest, self._shares, len(levels))
            sums = np.bincount(nearest, self._shares * _CENTRES, len(levels))
            levels = np.sort(np.divide(sums, shares, out=levels, where=shares > 0))
        return levels

    def error(self, bits: int) -> float:
        levels = self.levels(bits)
        return float(self._shares @ (levels[_nearest(levels)] - _CENTRES) ** 2)


def _field(groups: NDArray[Any], width: int) -> NDArray[np.uint8]:
    layers = groups.reshape(len(groups), 8 // width, -1)
    shifts = np.arange(0, 8, width, dtype=np.uint8)[:, None]
    return np.asarray(np.bitwise_or.reduce(layers << shifts, axis=1), np.uint8)


def _nearest(levels: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each bin's level."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, _CENTRES)
