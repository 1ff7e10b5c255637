"""Builds Parakeet's graphs for ONNX Runtime's CPU provider, with Harken's custom operators."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from harken.compile.graphs import WEIGHTS, CpuGraph, WeightFile
from harken.compile.layer import Activation, Layer
from harken.compile.packing import WeightFormat, pad_outputs
from harken.compile.parakeet.checkpoint import ParakeetCheckpoint
from harken.compile.parakeet.network import Positions, describe_encoder

_LAST = 2**62  # the end of a slice that runs to the end


def write_graphs(
    checkpoint: ParakeetCheckpoint, precision: str, bundle: Path, progress: Callable[[int], object]
) -> dict[str, Any]:
    """Write the three graphs and their weights, and return where each tensor lies."""
    with (bundle / WEIGHTS).open("wb") as file:
        weights = WeightFile(file)
        builder = _GraphBuilder(checkpoint, bundle, weights, precision, progress)
        describe_encoder(checkpoint, builder)
        builder.write_predictor()
        builder.write_joint()
    return weights.index


class _GraphBuilder(CpuGraph):
    """A network.Builder. It also writes the predictor and the joint, which only the CPU runs."""

    def __init__(
        self,
        checkpoint: ParakeetCheckpoint,
        folder: Path,
        weights: WeightFile,
        precision: str,
        progress: Callable[[int], object],
    ) -> None:
        super().__init__(folder, weights, precision)
        self._tensor = checkpoint.tensor
        self._shape = checkpoint.shape
        self._progress = progress

    def subsample(self, first: Layer, stages: Sequence[tuple[Layer, Layer]]) -> str:
        shape = self._shape
        x = self._input("mel", TensorProto.FLOAT, ["mel_frames", shape.mel_bands])
        skipped = self._input("skipped", TensorProto.INT64, [1])
        for index, (depthwise, pointwise) in enumerate(stages):
            if index == 0:
                inputs = [x, "", *self._filters(first), *self._filters(depthwise)]
                x = self._custom("QuarterPlane", first.name, inputs, channels=len(first.weight))
            else:
                inputs = [x, "", *self._filters(depthwise)]
                bands = shape.mel_bands >> (index + 1)
                x = self._custom("HalvePlane", depthwise.name, inputs, bands=bands)
            mixing = Layer(pointwise.name, pointwise.weight[..., 0, 0], pointwise.bias)
            x = self.linear(x, mixing, activation=Activation.RELU)
        x = self._node("Reshape", [x, self._ints(-1, shape.subsampled_width)])
        return self._slice(x, skipped, _LAST, axis=0)

    def linear(
        self,
        x: str,
        layer: Layer,
        *,
        norm: Layer | None = None,
        activation: Activation = Activation.NONE,
        residual: str | None = None,
    ) -> str:
        if layer.name.startswith("encoder.layers."):
            self._progress(layer.weight.size)
        stored = self._format(layer)
        matrix = self._matrix(layer, *stored.pack(layer.weight))
        return self._custom(
            "ActivatedDense",
            layer.name,
            [x, *matrix, *self._around_product(layer, norm, residual)],
            columns=len(layer.weight),
            format=stored.value,
            palette_bits=0,
            activation=activation.value,
        )

    def relative_attention(self, projected: str, positions: Positions, layer: int) -> str:
        stored = WeightFormat.FP32 if self._precision == "fp32" else WeightFormat.FP16
        packed = np.concatenate([stored.pack(head)[0] for head in positions.keys])
        inputs = [
            projected,
            self._large(f"{positions.name}.packed", packed),
            self._large(f"{positions.name}.content_bias", positions.content_bias),
            self._large(f"{positions.name}.position_bias", positions.position_bias),
        ]
        return self._custom(
            "RelativeAttention", f"attention.{layer}", inputs, layer=layer, format=stored.value
        )

    def gated_convolution(self, x: str, filters: Layer, layer: int) -> str:
        inputs, taps = [x, "", *self._filters(filters)], filters.weight.shape[1]
        return self._custom("GatedConvolution", filters.name, inputs, layer=layer, taps=taps)

    def encoder_output(self, x: str) -> None:
        self._output(x)
        self.save("encoder")

    def write_predictor(self) -> None:
        """A state holds each LSTM layer's output and cell, and then the output for the joint."""
        shape, width = self._shape, self._shape.predictor_width
        parts = 2 * shape.predictor_layers + 1
        tokens = self._input("tokens", TensorProto.INT64, ["rows"])
        old = self._split(self._input("state", TensorProto.FLOAT, ["rows", parts * width]), parts)
        table = self._tensor("decoder.embedding.weight", shape.vocabulary_size, width)
        x = self._look_up(Layer("decoder.embedding", table), tokens)
        new: list[str] = []
        for index in range(shape.predictor_layers):
            new += self._lstm(x, old[2 * index], old[2 * index + 1], index)
            x = new[-2]
        new.append(self.linear(x, self._layer("decoder.decoder_projector", width)))
        self._output(self._node("Concat", new, axis=1))
        self.save("predictor")

    def write_joint(self) -> None:
        """Its input is the sum of an encoder frame and a prediction."""
        shape = self._shape
        x = self._input("sums", TensorProto.FLOAT, ["rows", shape.predictor_width])
        head = self._layer("joint.head", shape.vocabulary_size + len(shape.durations))
        assert head.bias is not None
        head = Layer(head.name, pad_outputs(head.weight), pad_outputs(head.bias))
        self._output(self.linear(self._node("Relu", [x]), head))
        self.save("joint")

    def _lstm(self, x: str, output: str, cell: str, index: int) -> tuple[str, str]:
        width, name = self._shape.predictor_width, "decoder.lstm"
        gates = ""
        # The two products stay apart, since their inputs differ in scale.
        for source, part in ((x, "ih"), (output, "hh")):
            weight = self._tensor(f"{name}.weight_{part}_l{index}", 4 * width, width)
            bias = self._tensor(f"{name}.bias_{part}_l{index}", 4 * width)
            gates = self.linear(
                source, Layer(f"{name}.{part}{index}", weight, bias), residual=gates
            )
        admit, forget, candidate, reveal = self._split(gates, 4)

        def gated(values: str, gate: str) -> str:
            return self._node("Mul", [values, self._node("Sigmoid", [gate])])

        fresh = gated(self._node("Tanh", [candidate]), admit)
        cell = self._node("Add", [gated(cell, forget), fresh])
        return gated(self._node("Tanh", [cell]), reveal), cell

    def _layer(self, name: str, outputs: int) -> Layer:
        weight = self._tensor(f"{name}.weight", outputs, self._shape.predictor_width)
        return Layer(name, weight, self._tensor(f"{name}.bias", outputs))

    def _filters(self, layer: Layer) -> list[str]:
        """As taps x channels."""
        taps = layer.weight.reshape(len(layer.weight), -1).T
        return self._parameters(Layer(layer.name, taps, layer.bias))
