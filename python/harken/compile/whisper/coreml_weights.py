"""The constants of Core ML's programs. The functions of a package share them."""

from typing import Any, TypeAlias

import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types
from numpy.typing import NDArray

from harken.checkpoints.checkpoint import Floats
from harken.compile.layer import Layer
from harken.compile.packing import to_half
from harken.compile.palettes import WIDTHS, Palettized, Recipe, palettize
from harken.errors import ModelError

# The share of weights stored apart as outliers. Core ML's weights are not rotated, so their largest
# would distort a palette.
OUTLIER_SHARE = 0.005

Var: TypeAlias = Any  # coremltools has no annotations


class Weights:
    def __init__(self, recipe: Recipe) -> None:
        if wrong := set(recipe.values()) - set(WIDTHS):
            raise ModelError(f"Core ML has no palettes of {min(wrong)} bits")
        self._recipe = recipe
        self._palettized: dict[str, Palettized] = {}
        self._values: dict[str, NDArray[Any]] = {}

    def constant(self, name: str, values: NDArray[Any]) -> Var:
        """All constants of one name are stored once."""
        if name not in self._values:
            self._values[name] = np.ascontiguousarray(values)
        constant = mb.const(val=self._values[name])
        constant.op.weight_id = name
        return constant

    def half(self, name: str, values: Floats) -> Var:
        return self.constant(name, self._values[name] if name in self._values else to_half(values))

    def kernels(self, layer: Layer) -> list[Var]:
        """A matrix as kernels of 1x1 convolutions, whose results add up to its product."""
        name, shape = layer.name, (*layer.weight.shape, 1, 1)
        if name not in self._recipe:
            return [self.half(f"{name}.weight", layer.weight.reshape(shape))]
        bits = self._recipe[name]
        if name not in self._palettized:
            self._palettized[name] = palettize(layer.weight, bits, OUTLIER_SHARE)
        matrix = self._palettized[name]

        indices, scales = matrix.indices.reshape(shape), matrix.scales.reshape(-1, 1, 1, 1)
        if bits == 8:
            data = self.constant(f"{name}.bytes", (indices ^ np.uint8(128)).view(np.int8))
            scale = self.half(f"{name}.scales", scales)
            return [mb.constexpr_blockwise_shift_scale(data=data, scale=scale)]
        # Each output has its own table: scaling a shared one aborts the Neural Engine's compiler in
        # macOS 26 (apple/coremltools, pull request 2688).
        tables = self.half(f"{name}.tables", (scales[..., None] * matrix.table)[..., None])
        indices = self.constant(f"{name}.indices", _narrow(indices, bits))
        kernels = [mb.constexpr_lut_to_dense(indices=indices, lut=tables)]
        if len(matrix.outlier_positions):
            mask = np.zeros(shape, np.uint8)
            mask.flat[matrix.outlier_positions] = 1
            outliers = mb.constexpr_sparse_to_dense(
                nonzero_data=self.constant(f"{name}.outliers", matrix.outlier_values),
                mask=self.constant(f"{name}.mask", _narrow(mask, 1)),
            )
            kernels.append(outliers)
        return kernels


def _narrow(values: NDArray[np.uint8], bits: int) -> NDArray[Any]:
    """Marks the bytes as numbers of so many bits, which coremltools packs when it saves them."""
    kind = types.nptype_from_builtin(types.string_to_builtin(f"uint{bits}"))
    narrow: NDArray[Any] = values.view(kind)
    return narrow
