"""Builds Parakeet's encoder in fp16 from stock operators, for CUDA and other providers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto

from harken.compile.graphs import StockGraph
from harken.compile.layer import Layer
from harken.compile.packing import to_half
from harken.compile.parakeet.checkpoint import ParakeetCheckpoint, Shape
from harken.compile.parakeet.network import Positions, describe_encoder

# Audio is padded to one of these, since cuDNN plans each convolution afresh when its shape changes.
MEL_LENGTHS = (1024, 2048, 3000)

_MASKED = -30000  # as a score, it gives no weight, and still fits in fp16


def write_encoder(checkpoint: ParakeetCheckpoint, folder: Path) -> None:
    with _GraphBuilder(checkpoint.shape, folder) as builder:
        describe_encoder(checkpoint, builder)


class _GraphBuilder(StockGraph):
    """A network.Builder whose values are the names of [frames, channels] tensors."""

    def __init__(self, shape: Shape, folder: Path) -> None:
        super().__init__(folder)
        self._shape = shape

    def subsample(self, first: Layer, stages: Sequence[tuple[Layer, Layer]]) -> str:
        shape = self._shape
        x = self._float_input("mel", ["mel_frames", shape.mel_bands])
        length = self._input("length", TensorProto.INT64, [1])  # without the padding

        def halved(size: str) -> str:
            return self._node("Div", [self._node("Add", [size, self._ints(1)]), self._ints(2)])

        x = self._node("Relu", [self._halve(self._node("Unsqueeze", [x, self._ints(0, 1)]), first)])
        for depthwise, pointwise in stages:
            length = halved(length)
            x = self._node("Mul", [x, self._mask(length, self._node("Shape", [x], start=2, end=3))])
            x = self._halve(x, depthwise, groups=shape.subsampling_channels)
            x = self._node("Relu", [self._node("Conv", [x, *self._parameters(pointwise)])])
        x = self._node("Transpose", [x], perm=[0, 2, 3, 1])
        x = self._node("Reshape", [x, self._ints(-1, shape.subsampled_width)])
        frames = self._node("Shape", [x], end=1)
        self._distances = self._distance_columns(frames)
        self._real_frames = self._mask(halved(length), frames)
        one, masked = (self._small(np.array(value, np.float16)) for value in (1, _MASKED))
        padding = self._node("Sub", [one, self._node("Transpose", [self._real_frames])])
        self._padding_scores = self._node("Mul", [padding, masked])
        return x

    def relative_attention(self, projected: str, positions: Positions, layer: int) -> str:
        queries, keys, values = self._split(projected, 3)
        queries = self._by_head(queries, [1, 0, 2])
        scale = self._small(np.array(positions.keys.shape[-1] ** -0.5, np.float16))

        def score(bias: str, table: str) -> str:
            biased = self._node("Mul", [self._node("Add", [queries, bias]), scale])
            return self._node("MatMul", [biased, table])

        content_bias, position_bias = (
            self._small(to_half(bias[:, None]))
            for bias in (positions.content_bias, positions.position_bias)
        )
        table = self._large(positions.name, to_half(positions.keys.swapaxes(1, 2)))
        by_distance = [score(position_bias, table), self._distances]
        by_content = score(content_bias, self._by_head(keys, [1, 2, 0]))
        scores = self._node("Add", [by_content, self._node("GatherElements", by_distance, axis=2)])
        weights = self._node(
            "Softmax", [self._node("Add", [scores, self._padding_scores])], axis=-1
        )
        attended = self._node("MatMul", [weights, self._by_head(values, [1, 0, 2])])
        attended = self._node("Transpose", [attended], perm=[1, 0, 2])
        return self._node("Reshape", [attended, self._ints(0, self._shape.width)])

    def gated_convolution(self, x: str, filters: Layer, layer: int) -> str:
        channels, taps = filters.weight.shape
        x = self._node("Mul", [self._gate(*self._split(x, 2)), self._real_frames])
        x = self._node("Transpose", [x])
        inputs = [
            self._node("Unsqueeze", [x, self._ints(0)]),
            *self._parameters(Layer(filters.name, filters.weight[:, None], filters.bias)),
        ]
        x = self._node("Conv", inputs, group=channels, pads=[taps // 2] * 2)
        x = self._node("Transpose", [self._node("Squeeze", [x, self._ints(0)])])
        return self._gate(x, x)

    def encoder_output(self, x: str) -> None:
        self._float_output("states", x, ["frames", self._shape.predictor_width])
        self.save("encoder")

    def _mask(self, length: str, frames: str) -> str:
        """A column with a one for each of the first `length` frames, and then zeros."""
        steps = self._small(np.arange(MEL_LENGTHS[-1], dtype=np.int64)[:, None])
        is_real = self._node("Less", [self._slice(steps, 0, frames, axis=0), length])
        return self._node("Cast", [is_real], to=TensorProto.FLOAT16)

    def _distance_columns(self, frames: str) -> str:
        """For each head, query and key, the column of the positions' table for their distance."""
        reach = self._shape.max_frames
        steps = np.arange(reach, dtype=np.int32)
        columns = self._large("distances", (steps - steps[:, None] + np.int32(reach - 1))[None])
        columns = self._slice(self._slice(columns, 0, frames, axis=1), 0, frames, axis=2)
        return self._node("Expand", [columns, self._ints(self._shape.heads, 1, 1)])

    def _halve(self, x: str, layer: Layer, groups: int = 1) -> str:
        inputs = [x, *self._parameters(layer)]
        return self._node("Conv", inputs, group=groups, pads=[1] * 4, strides=[2, 2])

    def _by_head(self, x: str, order: list[int]) -> str:
        x = self._node("Reshape", [x, self._ints(0, self._shape.heads, -1)])
        return self._node("Transpose", [x], perm=order)
