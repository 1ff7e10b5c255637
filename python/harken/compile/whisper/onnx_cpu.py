"""Builds Whisper's graphs for ONNX Runtime's CPU provider, with Harken's custom operators."""

from collections.abc import Callable
from pathlib import Path

from onnx import TensorProto

from harken.checkpoints.checkpoint import Floats
from harken.compile.graphs import CpuGraph
from harken.compile.layer import Activation, Layer
from harken.compile.packing import PANEL_COLUMNS, WeightFormat, pad_depth
from harken.compile.palettes import Recipe, palettize
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.network import (
    OUTPUT_LAYER,
    describe_decoder,
    describe_encoder,
    ties_embeddings,
)

_PART_BITS = 4


def write_graphs(
    checkpoint: WhisperCheckpoint,
    precision: str,
    bundle: Path,
    progress: Callable[[int], object],
    recipe: Recipe,
    rough_tokens: int,
) -> None:
    """Write both graphs and their weights. The matrices in `recipe` are palettized.

    In int8, the first `rough_tokens` are scored in 4 bits, and the best of them in 4 more.
    """
    tied = ties_embeddings(checkpoint)
    with _GraphBuilder(bundle, precision, progress, recipe, tied, rough_tokens) as builder:
        describe_encoder(checkpoint, builder)
        builder.save_encoder()
        describe_decoder(checkpoint, builder)
        builder.save("decoder")
        builder.save_index()


class _GraphBuilder(CpuGraph):
    """A network.Builder whose values are the names of tensors."""

    def __init__(
        self,
        folder: Path,
        precision: str,
        progress: Callable[[int], object],
        recipe: Recipe,
        tied: bool,
        rough_tokens: int,
    ) -> None:
        super().__init__(folder, precision, progress, recipe)
        self._tied = tied
        self._text_columns = rough_tokens - rough_tokens % PANEL_COLUMNS
        self._stored: list[str] = []

    def stem(self, first: Layer, second: Layer, positions: Layer) -> str:
        x = self._input("mel", TensorProto.FLOAT, [1, first.weight.shape[1], "mel_frames"])
        frames = self._input("frames", TensorProto.INT64, [1])
        zero = self._ints(0)
        offsets = self._widen(self._node("Slice", [self._table(positions), zero, frames]))
        x = self._node("Transpose", [self._node("Squeeze", [x, zero])])
        # The first convolution is a small part of the work, and its input needs more than 8 bits.
        x = self._convolve(x, first, 1, "fp32" if self._precision == "fp32" else "fp16")
        return self._convolve(x, second, 2, self._precision, offsets)

    def embed(self, tokens: Layer, positions: Layer) -> str:
        ids, places = (
            self._input(name, TensorProto.INT64, ["rows"]) for name in ("tokens", "positions")
        )
        if self._tied and self._is_refined(tokens):
            mean, rough, rest = self._in_two_parts(tokens.weight)
            x = self._look_up(Layer(positions.name, positions.weight + mean), places)
            shape = {"columns": len(tokens.weight), "bits": _PART_BITS}
            x = self._custom("RotatedEmbedding", f"{tokens.name}.rough", [x, *rough], **shape)
            return self._custom("RotatedEmbedding", tokens.name, [x, *rest], **shape)
        offsets = self._look_up(positions, places)
        if self._tied and OUTPUT_LAYER in self._recipe:
            inputs = [offsets, *self._palette(Layer(OUTPUT_LAYER, tokens.weight))]
            shape = {"columns": len(tokens.weight), "bits": self._recipe[OUTPUT_LAYER]}
            if self._format(tokens) == WeightFormat.ROTATED_INT8:
                return self._custom("RotatedEmbedding", tokens.name, inputs, **shape)
            return self._custom("PaletteEmbedding", tokens.name, inputs, **shape, outliers=0)
        return self._node("Add", [self._look_up(tokens, ids), offsets])

    def linear(
        self,
        x: str,
        layer: Layer,
        *,
        norm: Layer | None = None,
        activation: Activation = Activation.NONE,
        residual: str | None = None,
    ) -> str:
        self._progress(layer.weight.size)
        if layer.name == OUTPUT_LAYER and self._is_refined(layer):
            return self._refined(x, layer)
        matrix, stored = self._weights_of(layer)
        gelu = int(activation == Activation.GELU)
        return self._product("Dense", x, layer, matrix, norm, residual, **stored, gelu=gelu)

    def encoder_attention(self, projected: str, layer: int) -> str:
        operator = "Int8EncoderAttention" if self._precision == "int8" else "EncoderAttention"
        return self._custom(operator, f"attention.{layer}", [projected], layer=layer)

    def encoder_output(self, x: str, norm: Layer) -> str:
        return self._custom("EncoderOutput", norm.name, [x, "", *self._parameters(norm)])

    def store_cross_keys(self, projected: str, layer: int) -> None:
        self._stored.append(
            self._custom("StoreCrossKeys", f"store.{layer}", [projected], layer=layer)
        )

    def decoder_attention(self, projected: str, layer: int) -> str:
        return self._custom("DecoderAttention", f"attention.{layer}", [projected], layer=layer)

    def cross_attention(self, queries: str, layer: int) -> str:
        return self._custom("CrossAttention", f"cross_attention.{layer}", [queries], layer=layer)

    def wanted_rows(self, x: str) -> str:
        return self._node("Gather", [x, self._input("wanted", TensorProto.INT64, ["wanted_rows"])])

    def decoder_outputs(self, logits: str, hidden: str) -> None:
        self._output(logits)
        self._output(hidden)

    def save_encoder(self) -> None:
        # A node that feeds no output would be pruned.
        self._output(self._node("Concat", self._stored, axis=0))
        self.save("encoder")

    def _is_refined(self, table: Layer) -> bool:
        return self._text_columns > 0 and self._format(table) == WeightFormat.ROTATED_INT8

    def _refined(self, x: str, layer: Layer) -> str:
        """See cpp/src/kernels/rescoring.h."""
        mean, rough, rest = self._in_two_parts(layer.weight)
        stored = {"format": WeightFormat.ROTATED_INT8.value, "palette_bits": _PART_BITS, "gelu": 0}
        first = Layer(f"{layer.name}.rough", layer.weight)
        scores = self._product("Dense", x, first, rough, None, None, **stored)
        inputs = [x, *rest, self._large(f"{layer.name}.mean", mean), scores]
        shape = {"text_columns": self._text_columns, "bits": _PART_BITS}
        return self._custom("Refine", layer.name, inputs, **shape)

    def _in_two_parts(self, weight: Floats) -> tuple[Floats, list[str], list[str]]:
        """The output layer as a mean and two palettes, which tied embeddings share."""
        # Most of a token's weights are common to all tokens. Subtracting that mean cuts the
        # rounding error to a third.
        mean = weight[: self._text_columns].mean(axis=0)
        parts = (f"{OUTPUT_LAYER}.rough", f"{OUTPUT_LAYER}.rest")
        if parts[0] not in self._palettes:
            left = WeightFormat.ROTATED_INT8.transform(weight - mean)
            for name in parts:
                palette = palettize(left, _PART_BITS)
                self._palettes[name] = self._matrix(Layer(name, left), *palette.pack())
                left -= palette.dense()
        return mean, self._palettes[parts[0]], self._palettes[parts[1]]

    def _convolve(
        self, x: str, layer: Layer, stride: int, precision: str, residual: str = ""
    ) -> str:
        weight = pad_depth(layer.weight.transpose(0, 2, 1).reshape(len(layer.weight), -1))
        stored = WeightFormat.of(precision, weight.shape[1])
        matrix = self._matrix(layer, *stored.pack(weight))
        return self._product(
            "Convolution", x, layer, matrix, None, residual, format=stored.value, stride=stride
        )
