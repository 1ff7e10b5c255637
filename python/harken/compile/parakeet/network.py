"""Parakeet's encoder, described once. Each back end supplies a Builder that makes its graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from harken.checkpoints.checkpoint import Floats
from harken.compile.layer import Activation, Layer, LayerBuilder, LayerReader, LinearVisitor, Value
from harken.compile.parakeet.checkpoint import ParakeetCheckpoint

_BATCH_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Positions:
    """One layer's relative positions, as cpp/src/kernels/relative_attention.h explains them."""

    name: str
    keys: Floats  # heads x distances x head size, from the furthest key before a query
    content_bias: Floats  # heads x head size
    position_bias: Floats


class Builder(LayerBuilder[Value], Protocol[Value]):
    def subsample(self, first: Layer, stages: Sequence[tuple[Layer, Layer]]) -> Value:
        """The mel input through `first`, then through each depthwise and pointwise convolution.

        A ReLU follows `first` and each stage. A row holds all the channels of each band in turn.
        As many rows as the graph's second input says are left out at the start.
        """

    def relative_attention(self, projected: Value, positions: Positions, layer: int) -> Value:
        """Over queries, keys and values side by side."""

    def gated_convolution(self, x: Value, filters: Layer, layer: int) -> Value:
        """A gated linear unit, then a depthwise convolution of (channels, taps), then SiLU."""

    def encoder_output(self, x: Value) -> None: ...


def describe_encoder(checkpoint: ParakeetCheckpoint, build: Builder[Value]) -> None:
    """The encoder, up to its projection for the joint."""
    shape, read = checkpoint.shape, _Layers(checkpoint)
    x = build.linear(build.subsample(*read.subsampling()), read.subsampling_output())
    for index in range(shape.encoder_layers):
        block = f"encoder.layers.{index}"
        x = _feed_forward(x, block, "feed_forward1", read, build)

        attention = f"{block}.self_attn"
        projected = build.linear(x, read.qkv(attention), norm=read.norm(f"{block}.norm_self_att"))
        attended = build.relative_attention(projected, read.positions(attention), index)
        merging = read.square(f"{attention}.o_proj", biased=read.has_biases)
        x = build.linear(attended, merging, residual=x)

        widening = read.pointwise(f"{block}.conv.pointwise_conv1", 2 * shape.width)
        wide = build.linear(x, widening, norm=read.norm(f"{block}.norm_conv"))
        mixed = build.gated_convolution(wide, read.depthwise(f"{block}.conv"), index)
        narrowing = read.pointwise(f"{block}.conv.pointwise_conv2", shape.width)
        x = build.linear(mixed, narrowing, residual=x)

        x = _feed_forward(x, block, "feed_forward2", read, build)
        x = build.normalise(x, read.norm(f"{block}.norm_out"))
    projection = read.layer("encoder_projector", shape.predictor_width, shape.width)
    build.encoder_output(build.linear(x, projection))


def conformer_layers(checkpoint: ParakeetCheckpoint, visit: Callable[[Layer], object]) -> None:
    """Visit the linear layers of the Conformer's blocks in turn, so that only one is in memory."""
    visitor = LinearVisitor(lambda layer: layer.name.startswith("encoder.layers.") and visit(layer))
    describe_encoder(checkpoint, cast(Builder[None], visitor))


def encoder_parameters(checkpoint: ParakeetCheckpoint) -> int:
    """How many weights the products of its Conformer layers have, which is nearly all."""
    shape = checkpoint.shape
    return shape.encoder_layers * shape.width * (4 * shape.inner + 7 * shape.width)


def _feed_forward(x: Value, block: str, name: str, read: "_Layers", build: Builder[Value]) -> Value:
    width, inner = read.shape.width, read.shape.inner
    first = read.layer(f"{block}.{name}.linear1", inner, width, biased=read.has_biases)
    second = read.layer(f"{block}.{name}.linear2", width, inner, biased=read.has_biases)
    norm = read.norm(f"{block}.norm_{name}")
    wide = build.linear(x, first, norm=norm, activation=Activation.SILU)
    # A Conformer adds half of each feed-forward module's output.
    return build.linear(wide, _scaled(second, 0.5), residual=x)


def _scaled(layer: Layer, factor: float) -> Layer:
    bias = None if layer.bias is None else layer.bias * np.float32(factor)
    return Layer(layer.name, layer.weight * np.float32(factor), bias)


class _Layers(LayerReader):
    def __init__(self, checkpoint: ParakeetCheckpoint) -> None:
        super().__init__(checkpoint, checkpoint.shape.width)
        self.shape = checkpoint.shape
        self.has_biases = bool(checkpoint.encoder.get("attention_bias", True))
        self._convolution_biases = bool(checkpoint.encoder.get("convolution_bias", True))
        self._scales_input = bool(checkpoint.encoder.get("scale_input", True))
        self._sinusoids = _sinusoids(self.shape.max_frames, self.width)

    def qkv(self, attention: str) -> Layer:
        parts = [self.square(f"{attention}.{p}_proj", biased=self.has_biases) for p in "qkv"]
        biases = [part.bias for part in parts if part.bias is not None]
        weight = np.concatenate([part.weight for part in parts])
        return Layer(f"{attention}.qkv_proj", weight, np.concatenate(biases) if biases else None)

    def positions(self, attention: str) -> Positions:
        """They do not depend on the audio, so they are projected here, once."""
        width, heads = self.width, self.shape.heads
        projection = self.tensor(f"{attention}.relative_k_proj.weight", width, width)
        keys = (self._sinusoids @ projection.T).reshape(-1, heads, width // heads).swapaxes(0, 1)
        biases = (self.tensor(f"{attention}.bias_{name}", heads, width // heads) for name in "uv")
        return Positions(f"{attention}.positions", keys, *biases)

    def pointwise(self, name: str, outputs: int) -> Layer:
        layer = self.layer(name, outputs, self.width, 1, biased=self._convolution_biases)
        return Layer(name, layer.weight[..., 0], layer.bias)

    def depthwise(self, module: str) -> Layer:
        """With the batch normalisation that follows it folded in."""
        width, taps = self.width, self.shape.convolution_taps
        name = f"{module}.depthwise_conv"
        layer = self.layer(name, width, 1, taps, biased=self._convolution_biases)
        gain, shift, mean, variance = (
            self.tensor(f"{module}.norm.{part}", width)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + np.float32(_BATCH_NORM_EPSILON))
        centre = mean if layer.bias is None else mean - layer.bias
        return Layer(name, layer.weight[:, 0] * scale[:, None], shift - centre * scale)

    def subsampling(self) -> tuple[Layer, list[tuple[Layer, Layer]]]:
        channels, prefix = self.shape.subsampling_channels, "encoder.subsampling.layers"
        stages = [
            (
                self.layer(f"{prefix}.{3 * stage - 1}", channels, 1, 3, 3),
                self.layer(f"{prefix}.{3 * stage}", channels, channels, 1, 1),
            )
            for stage in range(1, self.shape.subsampling.bit_length() - 1)
        ]
        return self.layer(f"{prefix}.0", channels, 1, 3, 3), stages

    def subsampling_output(self) -> Layer:
        """The checkpoint's inputs are in the order of channels, and ours in that of bands."""
        shape = self.shape
        layer = self.layer("encoder.subsampling.linear", shape.width, shape.subsampled_width)
        by_band = layer.weight.reshape(shape.width, shape.subsampling_channels, -1).swapaxes(1, 2)
        layer = Layer(layer.name, by_band.reshape(shape.width, -1), layer.bias)
        return _scaled(layer, shape.width**0.5 if self._scales_input else 1)


def _sinusoids(reach: int, width: int) -> Floats:
    """A row for each offset of a query from a key, from reach - 1 down to 1 - reach."""
    rates = 10000.0 ** (-np.arange(0, width, 2) / width)
    angles = np.outer(np.arange(reach - 1, -reach, -1), rates)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, width).astype(np.float32)
