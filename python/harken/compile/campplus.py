"""Builds CAM++, a speaker embedding network, as one ONNX file with WeSpeaker's interface.

The front end uses ONNX Runtime's 8-bit convolutions, and the dense blocks Harken's `DenseBlock`.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from harken.checkpoints.checkpoint import Floats
from harken.compile.graphs import NORM_EPSILON, Nodes
from harken.compile.packing import ROTATION_SIZE, WeightFormat

_BANDS = 80
_BLOCKS = ((12, 1), (24, 2), (16, 2))  # the layers of each dense block, and their dilation
# Bytes cover a batch normalisation's output up to this many standard deviations from its mean.
_DEVIATIONS = 7
# With 8-bit weights, ONNX Runtime's sums saturate on CPUs without VNNI.
_LARGEST_WEIGHT = 63


def build_campplus(tensor: Callable[[str], Floats], name: str) -> bytes:
    """For excerpts of up to 2 s, where its two kinds of context, local and whole, are the same."""
    builder = _Builder(tensor)
    features = builder.declare_input()
    builder.embedding(builder.dense_blocks(builder.front_end(features)))
    model = builder.take_model("campplus")
    helper.set_model_props(model, {"harken_name": name, "window": "povey"})
    return bytes(model.SerializeToString())


class _Bytes(NamedTuple):
    """A tensor of bytes that stand for `step * (byte - zero)`."""

    name: str
    step: float
    zero: int


class _Builder(Nodes):
    def __init__(self, tensor: Callable[[str], Floats]) -> None:
        super().__init__()
        self._tensor = tensor

    def declare_input(self) -> str:
        return self._input("features", TensorProto.FLOAT, ["rows", "frames", _BANDS])

    def front_end(self, features: str) -> str:
        """Gives each excerpt's frames in one row."""
        planes = self._node("Transpose", [features], perm=[0, 2, 1])
        planes = self._node("Unsqueeze", [planes, self._ints(1)])
        planes = self._convolve_floats(planes, "head.conv1", "head.bn1", pads=[1] * 4)
        x = self._quantise(planes, self._reach("head.bn1"))
        for block in ("head.layer1.0", "head.layer1.1", "head.layer2.0", "head.layer2.1"):
            stride = 2 if block.endswith("0") else 1
            y = self._convolve(x, f"{block}.conv1", f"{block}.bn1", stride, has_relu=True)
            y = self._convolve(y, f"{block}.conv2", f"{block}.bn2")
            if stride > 1:
                x = self._convolve(x, f"{block}.shortcut.0", f"{block}.shortcut.1", stride)
            total = self._node("Add", [self._widen(x), self._widen(y)])
            x = self._quantise(total, math.hypot(*(v.step * (255 - v.zero) for v in (x, y))))
        x = self._convolve(x, "head.conv2", "head.bn2", 2, has_relu=True)
        frames = self._node("Reshape", [self._widen(x), self._ints(0, 32 * _BANDS // 8, -1)])
        tdnn = "xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm"
        frames = self._node(
            "Relu", [self._convolve_floats(frames, *tdnn, pads=[2, 2], strides=[2])]
        )
        return self._node("Flatten", [self._node("Transpose", [frames], perm=[0, 2, 1])])

    def dense_blocks(self, x: str) -> str:
        """Gives [excerpts, channels, frames]."""
        channels = len(self._tensor("xvector.tdnn.linear.weight"))
        for number, (layers, dilation) in enumerate(_BLOCKS, 1):
            parts = list(self._block_constants(number, layers))
            constants = [
                self._small(np.concatenate([part for part in parts if part.dtype == kind]))
                for kind in (np.uint8, np.float32)
            ]
            shape = {"channels": channels, "layers": layers, "dilation": dilation}
            x = self._custom("DenseBlock", f"block.{number}", [x, *constants], **shape)
            channels = len(self._tensor(f"xvector.transit{number}.linear.weight"))
        gain, shift = self._norm("xvector.out_nonlinear.batchnorm")
        x = self._node("Reshape", [x, self._ints(0, -1, channels)])
        x = self._node("Add", [self._node("Mul", [x, self._small(gain)]), self._small(shift)])
        return self._node("Transpose", [self._node("Relu", [x])], perm=[0, 2, 1])

    def embedding(self, frames: str) -> None:
        mean = self._node("GlobalAveragePool", [frames])
        centred = self._node("Sub", [frames, mean])
        variance = self._node("GlobalAveragePool", [self._node("Mul", [centred, centred])])
        x = self._node("Concat", [mean, self._node("Sqrt", [variance])], axis=1)
        dense = "xvector.dense"
        weight, shift = self._folded(f"{dense}.linear", f"{dense}.nonlinear.batchnorm", False)
        x = self._node("Conv", [x, self._small(weight), self._small(shift)])
        output = self._node("Flatten", [x])
        self._graph.output.append(
            helper.make_tensor_value_info(output, TensorProto.FLOAT, ["rows", "size"])
        )

    def _block_constants(self, number: int, layers: int) -> Iterator[NDArray[np.uint8] | Floats]:
        """In the order in which the operator reads them."""
        for layer in range(1, layers + 1):
            name = f"xvector.block{number}.tdnnd{layer}"
            yield from self._norm(f"{name}.nonlinear1.batchnorm")
            yield from _packed(*self._folded(f"{name}.linear1", f"{name}.nonlinear2.batchnorm"))
            # The first layer's input is the sum of the two contexts.
            for part, factor in (
                (f"{name}.cam_layer.linear1", 2),
                (f"{name}.cam_layer.linear2", 1),
            ):
                weight = self._tensor(f"{part}.weight") * np.float32(factor)
                yield from _packed(weight, self._tensor(f"{part}.bias"))
            yield from _packed(self._tensor(f"{name}.cam_layer.linear_local.weight"))
        yield from self._norm(f"xvector.transit{number}.nonlinear.batchnorm")
        yield from _packed(self._tensor(f"xvector.transit{number}.linear.weight"))

    def _norm(self, name: str, is_affine: bool = True) -> tuple[Floats, Floats]:
        """A batch normalisation's gain and shift."""
        gain = 1 / np.sqrt(self._tensor(f"{name}.running_var") + np.float32(NORM_EPSILON))
        gain *= self._tensor(f"{name}.weight") if is_affine else 1
        shift = -self._tensor(f"{name}.running_mean") * gain
        return gain, shift + (self._tensor(f"{name}.bias") if is_affine else 0)

    def _folded(self, name: str, norm: str, is_affine: bool = True) -> tuple[Floats, Floats]:
        """The weight and bias of a convolution together with the normalisation after it."""
        gain, shift = self._norm(norm, is_affine)
        return (self._tensor(f"{name}.weight").T * gain).T, shift

    def _reach(self, norm: str, sign: int = 1) -> float:
        spread = _DEVIATIONS * np.abs(self._tensor(f"{norm}.weight"))
        return float(np.max(sign * self._tensor(f"{norm}.bias") + spread))

    def _convolve_floats(self, x: str, name: str, norm: str, **attributes: list[int]) -> str:
        return self._node("Conv", [x, *map(self._small, self._folded(name, norm))], **attributes)

    def _convolve(
        self, x: _Bytes, name: str, norm: str, stride: int = 1, *, has_relu: bool = False
    ) -> _Bytes:
        """`stride` is along the bands. Bytes that start at zero make the ReLU."""
        weight, bias = self._folded(name, norm)
        steps = np.maximum(np.abs(weight).max(axis=(1, 2, 3)), 1e-4) / np.float32(_LARGEST_WEIGHT)
        below = 0 if has_relu else self._reach(norm, -1)
        step = (self._reach(norm) + below) / 255
        zero = round(below / step)
        constants = (
            np.rint(weight.T / steps).T.astype(np.int8),
            steps,
            np.zeros(len(steps), np.int8),
        )
        inputs = [x.name, *self._scale(x.step, x.zero), *map(self._small, constants)]
        inputs += [
            *self._scale(step, zero),
            self._small(np.rint(bias / steps / x.step).astype("i4")),
        ]
        pads = [weight.shape[2] // 2] * 4
        output = self._node("QLinearConv", inputs, pads=pads, strides=[stride, 1])
        # The profiler reads the number of taps from this.
        self._graph.node[-1].name = f"{name}.{weight.shape[2]}x{weight.shape[3]}"
        return _Bytes(output, step, zero)

    def _quantise(self, x: str, reach: float) -> _Bytes:
        """With a ReLU."""
        step = reach / 255
        return _Bytes(self._node("QuantizeLinear", [x, *self._scale(step, 0)]), step, 0)

    def _widen(self, x: _Bytes) -> str:
        return self._node("DequantizeLinear", [x.name, *self._scale(x.step, x.zero)])

    def _scale(self, step: float, zero: int) -> list[str]:
        return [self._small(np.array(step, np.float32)), self._small(np.array(zero, np.uint8))]


def _packed(weight: Floats, bias: Floats | None = None) -> Iterator[NDArray[np.uint8] | Floats]:
    """A convolution's (outputs, inputs, taps) as a matrix, its scales, and its bias."""
    matrix = weight.transpose(0, 2, 1).reshape(len(weight), -1)
    matrix = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % ROTATION_SIZE)])
    packed, scales = WeightFormat.ROTATED_INT8.pack(matrix)
    assert scales is not None
    yield from (packed, scales, np.zeros_like(scales) if bias is None else bias)
