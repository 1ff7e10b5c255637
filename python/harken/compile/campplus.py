"""Builds CAM++, a speaker embedding network, as one ONNX file with WeSpeaker's interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from harken.checkpoints.checkpoint import Floats

_BANDS = 80
_BLOCKS = ((12, 1), (24, 2), (16, 2))  # the layers of each dense block, and their dilation
_NORM_EPSILON = 1e-5


def build_campplus(tensor: Callable[[str], Floats], name: str) -> bytes:
    """For excerpts of up to 2 s, where its two kinds of context, local and whole, are the same."""
    builder = _Builder(tensor)
    frames = builder.dense_blocks(builder.front_end("features"))
    return bytes(builder.model(builder.embedding(frames), name).SerializeToString())


class _Builder:
    """Values are the names of [excerpts, channels, bands, frames] tensors."""

    def __init__(self, tensor: Callable[[str], Floats]) -> None:
        self._tensor = tensor
        self._graph = onnx.GraphProto(name="campplus")

    def front_end(self, features: str) -> str:
        x = self._node("Transpose", [features], perm=[0, 2, 1])
        x = self._node("Unsqueeze", [x, self._ints(1)])
        x = self._relu(self._convolve(x, "head.conv1", "head.bn1"))
        for block in ("head.layer1.0", "head.layer1.1", "head.layer2.0", "head.layer2.1"):
            strides = [2, 1] if block.endswith("0") else [1, 1]
            y = self._relu(self._convolve(x, f"{block}.conv1", f"{block}.bn1", strides=strides))
            if block.endswith("0"):
                x = self._convolve(x, f"{block}.shortcut.0", f"{block}.shortcut.1", strides=strides)
            y = self._convolve(y, f"{block}.conv2", f"{block}.bn2")
            x = self._relu(self._node("Add", [y, x]))
        x = self._relu(self._convolve(x, "head.conv2", "head.bn2", strides=[2, 1]))
        x = self._node("Reshape", [x, self._ints(0, 32 * _BANDS // 8, 1, -1)])
        tdnn = "xvector.tdnn"
        return self._relu(
            self._convolve(x, f"{tdnn}.linear", f"{tdnn}.nonlinear.batchnorm", strides=[1, 2])
        )

    def dense_blocks(self, x: str) -> str:
        for number, (layers, dilation) in enumerate(_BLOCKS, 1):
            for layer in range(1, layers + 1):
                grown = self._dense_layer(x, f"xvector.block{number}.tdnnd{layer}", dilation)
                x = self._node("Concat", [x, grown], axis=1)
            transit = f"xvector.transit{number}"
            x = self._convolve(self._activate(x, f"{transit}.nonlinear"), f"{transit}.linear")
        return self._activate(x, "xvector.out_nonlinear")

    def embedding(self, frames: str) -> str:
        mean = self._node("GlobalAveragePool", [frames])
        centred = self._node("Sub", [frames, mean])
        variance = self._node("GlobalAveragePool", [self._node("Mul", [centred, centred])])
        x = self._node("Concat", [mean, self._node("Sqrt", [variance])], axis=1)
        dense = "xvector.dense"
        x = self._convolve(x, f"{dense}.linear", f"{dense}.nonlinear.batchnorm", is_affine=False)
        return self._node("Flatten", [x])

    def model(self, output: str, name: str) -> onnx.ModelProto:
        describe = helper.make_tensor_value_info
        self._graph.input.append(
            describe("features", TensorProto.FLOAT, ["rows", "frames", _BANDS])
        )
        self._graph.output.append(describe(output, TensorProto.FLOAT, ["rows", "size"]))
        opsets = [helper.make_opsetid("", 20)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=9)
        helper.set_model_props(model, {"harken_name": name, "window": "povey"})
        return model

    def _dense_layer(self, x: str, name: str, dilation: int) -> str:
        x = self._activate(x, f"{name}.nonlinear1")
        x = self._relu(self._convolve(x, f"{name}.linear1", f"{name}.nonlinear2.batchnorm"))
        mask = f"{name}.cam_layer"
        context = self._node("GlobalAveragePool", [x])
        context = self._convolve(context, f"{mask}.linear1", has_bias=True, factor=2)
        context = self._convolve(self._relu(context), f"{mask}.linear2", has_bias=True)
        local = self._convolve(x, f"{mask}.linear_local", dilation=dilation)
        return self._node("Mul", [local, self._node("Sigmoid", [context])])

    def _norm(self, name: str, is_affine: bool = True) -> tuple[Floats, Floats]:
        """A batch normalisation's scale and shift."""
        scale = 1 / np.sqrt(self._tensor(f"{name}.running_var") + np.float32(_NORM_EPSILON))
        scale *= self._tensor(f"{name}.weight") if is_affine else 1
        shift = -self._tensor(f"{name}.running_mean") * scale
        return scale, shift + (self._tensor(f"{name}.bias") if is_affine else 0)

    def _activate(self, x: str, name: str) -> str:
        """As a convolution of each channel alone, which ONNX Runtime fuses with the ReLU."""
        scale, shift = self._norm(f"{name}.batchnorm")
        inputs = [x, self._constant(scale.reshape(-1, 1, 1, 1)), self._constant(shift)]
        return self._relu(self._node("Conv", inputs, group=len(scale)))

    def _convolve(
        self,
        x: str,
        name: str,
        norm: str | None = None,
        *,
        is_affine: bool = True,
        has_bias: bool = False,
        factor: float = 1,
        dilation: int = 1,
        **attributes: Any,
    ) -> str:
        weight = self._tensor(f"{name}.weight") * np.float32(factor)
        weight = weight if weight.ndim == 4 else weight[:, :, None]
        bias = [self._tensor(f"{name}.bias")] if has_bias else []
        if norm:
            scale, shift = self._norm(norm, is_affine)
            weight, bias = weight * scale.reshape(-1, 1, 1, 1), [shift]
        pads = [weight.shape[2] // 2, weight.shape[3] // 2 * dilation] * 2
        inputs = [x, *map(self._constant, [weight, *bias])]
        return self._node("Conv", inputs, pads=pads, dilations=[1, dilation], **attributes)

    def _relu(self, x: str) -> str:
        return self._node("Relu", [x])

    def _ints(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant.{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{operator}.{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name
