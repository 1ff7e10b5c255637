"""Builds Parakeet's graphs for ONNX Runtime's CPU provider, with Harken's custom operators."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto

from harken.compile.graphs import CpuGraph
from harken.compile.layer import Activation, Layer, LayerReader
from harken.compile.packing import WeightFormat, pad_outputs
from harken.compile.palettes import Recipe
from harken.compile.parakeet.checkpoint import ParakeetCheckpoint
from harken.compile.parakeet.network import Positions, describe_encoder

_LAST = 2**62  # the end of a slice that runs to the end


def write_graphs(
    checkpoint: ParakeetCheckpoint,
    precision: str,
    bundle: Path,
    progress: Callable[[int], object],
    recipe: Recipe,
) -> None:
    with _GraphBuilder(checkpoint, bundle, precision, progress, recipe) as builder:
        describe_encoder(checkpoint, builder)
        builder.write_predictor()
        builder.write_joint()
        builder.save_index()


class _GraphBuilder(CpuGraph):
    """A network.Builder. It also writes the predictor and the joint, which only the CPU runs."""

    def __init__(
        self,
        checkpoint: ParakeetCheckpoint,
        folder: Path,
        precision: str,
        progress: Callable[[int], object],
        recipe: Recipe,
    ) -> None:
        super().__init__(folder, precision, progress, recipe)
        self._read = LayerReader(checkpoint, checkpoint.shape.predictor_width)
        self._shape = checkpoint.shape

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
        matrix, attributes = self._weights_of(layer)
        attributes["activation"] = activation.value
        return self._product("ActivatedDense", x, layer, matrix, norm, residual, **attributes)

    def relative_attention(self, projected: str, positions: Positions, layer: int) -> str:
        stored = WeightFormat.of(self._precision, positions.keys.shape[-1])
        if stored == WeightFormat.GROUPED_INT8:
            stored = WeightFormat.FP16
        # The softmax ignores what all positions share, and without it there is less to round.
        heads = [stored.pack(head - head.mean(axis=0)) for head in positions.keys]
        inputs = [
            projected,
            self._large(f"{positions.name}.packed", np.concatenate([part for part, _ in heads])),
            self._large(f"{positions.name}.content_bias", positions.content_bias),
            self._large(f"{positions.name}.position_bias", positions.position_bias),
        ]
        name = f"attention.{layer}"
        if stored != WeightFormat.ROTATED_INT8:
            return self._custom("RelativeAttention", name, inputs, layer=layer, format=stored.value)
        scales = np.array([scales for _, scales in heads])
        inputs.append(self._large(f"{positions.name}.scales", scales))
        return self._custom("Int8RelativeAttention", name, inputs, layer=layer)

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
        x = self._look_up(self._read.table("decoder.embedding", shape.vocabulary_size), tokens)
        new: list[str] = []
        for index in range(shape.predictor_layers):
            new += self._lstm(x, old[2 * index], old[2 * index + 1], index)
            x = new[-2]
        new.append(self.linear(x, self._read.square("decoder.decoder_projector")))
        self._output(self._node("Concat", new, axis=1))
        self.save("predictor")

    def write_joint(self) -> None:
        """Its input is the sum of an encoder frame and a prediction."""
        shape = self._shape
        x = self._input("sums", TensorProto.FLOAT, ["rows", shape.predictor_width])
        outputs = shape.vocabulary_size + len(shape.durations)
        head = self._read.layer("joint.head", outputs, shape.predictor_width)
        assert head.bias is not None
        head = Layer(head.name, pad_outputs(head.weight), pad_outputs(head.bias))
        self._output(self.linear(self._node("Relu", [x]), head))
        self.save("joint")

    def _lstm(self, x: str, output: str, cell: str, index: int) -> tuple[str, str]:
        width, name = self._shape.predictor_width, "decoder.lstm"
        gates = ""
        # The two products stay apart, since their inputs differ in scale.
        for source, part in ((x, "ih"), (output, "hh")):
            weight = self._read.tensor(f"{name}.weight_{part}_l{index}", 4 * width, width)
            bias = self._read.tensor(f"{name}.bias_{part}_l{index}", 4 * width)
            gates = self.linear(
                source, Layer(f"{name}.{part}{index}", weight, bias), residual=gates
            )
        admit, forget, candidate, reveal = self._split(gates, 4)
        fresh = self._gate(self._node("Tanh", [candidate]), admit)
        cell = self._node("Add", [self._gate(cell, forget), fresh])
        return self._gate(self._node("Tanh", [cell]), reveal), cell

    def _filters(self, layer: Layer) -> list[str]:
        """As taps x channels."""
        taps = layer.weight.reshape(len(layer.weight), -1).T
        return self._parameters(Layer(layer.name, taps, layer.bias))
