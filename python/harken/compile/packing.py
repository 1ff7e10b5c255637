"""Weight matrices in the layouts of cpp/src/kernels/layout.h, which explains the bounds."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from harken.compile.checkpoint import Floats
from harken.errors import ModelError

Number = TypeVar("Number", bound=np.generic)

_PANEL_COLUMNS = 16
_BLOCK_DEPTH = 32
_WEIGHT_NORM = 208
_ROUNDING_NORM = 2  # of 16 errors of 0.5


def pack(weight: Floats, precision: str) -> tuple[NDArray[np.uint8], Floats | None]:
    """An (outputs, inputs) matrix as bytes, and for int8 each output's scale."""
    weight = pad_outputs(weight)
    if precision == "int8":
        values, scales = quantise(weight)
        return byte_panels(values.view(np.uint8)) ^ np.uint8(128), scales
    floats = to_half(weight) if precision == "fp16" else weight
    columns = floats.reshape(-1, _PANEL_COLUMNS, weight.shape[1]).transpose(0, 2, 1)
    return columns.ravel().view(np.uint8), None


def pad_outputs(values: NDArray[Number]) -> NDArray[Number]:
    return np.pad(values, [(0, -len(values) % _PANEL_COLUMNS)] + [(0, 0)] * (values.ndim - 1))


def byte_panels(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return values.reshape(-1, _PANEL_COLUMNS, values.shape[1] // 4, 4).transpose(0, 2, 1, 3).ravel()


def unpack(packed: NDArray[np.uint8], scales: Floats) -> Floats:
    """The matrix that `pack` stored in int8, with its outputs still padded."""
    panels = packed.reshape(len(scales) // _PANEL_COLUMNS, -1, _PANEL_COLUMNS, 4)
    values = panels.transpose(0, 2, 1, 3).reshape(len(scales), -1)
    return (values.astype(np.float32) - 128) * scales[:, None]


def quantise(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = integer_unit(weight)
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


def integer_unit(weight: Floats) -> Floats:
    """For each output, the finest step that keeps its rounded weights within the bounds."""
    lanes = weight.reshape(len(weight), -1, _BLOCK_DEPTH // 4, 2, 2)
    norms = np.sqrt(np.einsum("obgli,obgli->obl", lanes, lanes).max(axis=(1, 2)))
    scales = np.maximum(np.abs(weight).max(axis=1) / 127, norms / (_WEIGHT_NORM - _ROUNDING_NORM))
    return np.asarray(np.maximum(scales, 1e-12), np.float32)


def to_half(values: Floats) -> NDArray[np.float16]:
    if np.abs(values).max(initial=0) > np.finfo(np.float16).max:
        raise ModelError("the checkpoint's weights are too large for 16 bits; use precision fp32")
    return values.astype(np.float16)
