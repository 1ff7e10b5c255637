"""Weight matrices in the formats of cpp/src/kernels/formats, which explain the bounds."""

from enum import IntEnum
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from harken.checkpoints.checkpoint import BLOCK_DEPTH, Floats
from harken.errors import ModelError

Number = TypeVar("Number", bound=np.generic)

PANEL_COLUMNS = 16
ROTATION_SIZE = 128
_WEIGHT_NORM = 208
_ROUNDING_NORM = 2  # the norm of a lane of 16 rounding errors of 0.5
# Which of a block's weights each of the two 16-bit lanes sums: alternate pairs.
_LANES = np.eye(2, dtype=np.float32)[np.arange(BLOCK_DEPTH) // 2 % 2]
_ROWS_AT_ONCE = 8 * PANEL_COLUMNS  # so that all passes over them stay in the CPU's cache


class WeightFormat(IntEnum):
    """The values are those that graphs store."""

    FP32 = 0
    FP16 = 1
    GROUPED_INT8 = 2
    ROTATED_INT8 = 3

    @classmethod
    def of(cls, precision: str, depth: int) -> "WeightFormat":
        if precision != "int8":
            return cls[precision.upper()]
        return cls.GROUPED_INT8 if depth % ROTATION_SIZE else cls.ROTATED_INT8

    def transform(self, weight: Floats) -> Floats:
        """An (outputs, inputs) matrix as this format stores it, before any rounding."""
        if self != self.ROTATED_INT8:
            return weight
        return (weight.reshape(-1, ROTATION_SIZE) @ _rotation()).reshape(weight.shape)

    def restore(self, stored: Floats) -> Floats:
        """The inverse of `transform`."""
        if self != self.ROTATED_INT8:
            return stored
        inverse = ROTATION_SIZE * _rotation().T
        return (stored.reshape(-1, ROTATION_SIZE) @ inverse).reshape(stored.shape)

    def pack(self, weight: Floats) -> tuple[NDArray[np.uint8], Floats | None]:
        """An (outputs, inputs) matrix as bytes, and for int8 each output's scale."""
        weight = pad_outputs(weight)
        if self in (self.GROUPED_INT8, self.ROTATED_INT8):
            panels, scales = [], []
            for first in range(0, len(weight), _ROWS_AT_ONCE):
                values, units = quantise(self.transform(weight[first : first + _ROWS_AT_ONCE]))
                panels.append(byte_panels(values.view(np.uint8)) ^ np.uint8(128))
                scales.append(units)
            return np.concatenate(panels), np.concatenate(scales)
        floats = to_half(weight) if self == self.FP16 else weight
        columns = floats.reshape(-1, PANEL_COLUMNS, weight.shape[1]).transpose(0, 2, 1)
        return columns.ravel().view(np.uint8), None


@cache
def _rotation() -> Floats:
    """Row i is the transform of the i-th unit vector."""
    signs = [(-1) ** (i & i >> 4 & 7).bit_count() for i in range(ROTATION_SIZE)]
    hadamard = [
        [sign * (-1) ** (i & j).bit_count() for j in range(ROTATION_SIZE)]
        for i, sign in enumerate(signs)
    ]
    return np.array(hadamard, np.float32) / np.float32(ROTATION_SIZE)


def pad_depth(weight: Floats) -> Floats:
    return np.pad(weight, [(0, 0), (0, -weight.shape[1] % BLOCK_DEPTH)])


def pad_outputs(values: NDArray[Number]) -> NDArray[Number]:
    return np.pad(values, [(0, -len(values) % PANEL_COLUMNS)] + [(0, 0)] * (values.ndim - 1))


def byte_panels(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    fours = np.ascontiguousarray(values).view(np.uint32)
    panels = fours.reshape(-1, PANEL_COLUMNS, fours.shape[1]).transpose(0, 2, 1)
    return panels.ravel().view(np.uint8)


def unpack(packed: NDArray[np.uint8], scales: Floats) -> Floats:
    """The matrix that is stored in int8, with its outputs still padded."""
    panels = packed.reshape(len(scales) // PANEL_COLUMNS, -1, PANEL_COLUMNS, 4)
    values = panels.transpose(0, 2, 1, 3).reshape(len(scales), -1)
    return (values.astype(np.float32) - 128) * scales[:, None]


def quantise(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = integer_unit(weight)
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


def integer_unit(weight: Floats) -> Floats:
    """For each output, the finest step that keeps its rounded weights within the bounds."""
    sums = np.square(weight).reshape(-1, BLOCK_DEPTH) @ _LANES
    norms = np.sqrt(sums.reshape(len(weight), -1).max(axis=1))
    scales = np.maximum(np.abs(weight).max(axis=1) / 127, norms / (_WEIGHT_NORM - _ROUNDING_NORM))
    return np.asarray(np.maximum(scales, 1e-12), np.float32)


def to_half(values: Floats) -> NDArray[np.float16]:
    if np.abs(values).max(initial=0) > np.finfo(np.float16).max:
        raise ModelError("the checkpoint's weights are too large for 16 bits; use precision fp32")
    return values.astype(np.float16)
