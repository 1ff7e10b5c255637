"""Builds Whisper's graphs for ONNX Runtime's CPU provider, with Harken's custom operators."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnx import TensorProto

from harken.compile.graphs import WEIGHTS, CpuGraph, WeightFile
from harken.compile.layer import Layer
from harken.compile.packing import PANEL_COLUMNS, WeightFormat, pad_depth
from harken.compile.palettes import Recipe, palettize
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.network import (
    OUTPUT_LAYER,
    describe_decoder,
    describe_encoder,
    ties_embeddings,
)

_ROUGH_BITS = 4


def write_graphs(
    checkpoint: WhisperCheckpoint,
    precision: str,
    bundle: Path,
    progress: Callable[[int], object],
    recipe: Recipe | None = None,
    rough_tokens: int = 0,
) -> dict[str, Any]:
    """Write both graphs and their weights, and return where each tensor lies.

    `progress` is given the number of parameters as they are written. The matrices in `recipe` are
    palettized. In int8, the first `rough_tokens` are scored in 4 bits, and the best of them again.
    """
    with (bundle / WEIGHTS).open("wb") as file:
        weights = WeightFile(file)
        for name, describe in (("encoder", describe_encoder), ("decoder", describe_decoder)):
            builder = _GraphBuilder(
                bundle,
                weights,
                precision,
                progress,
                recipe or {},
                ties_embeddings(checkpoint),
                rough_tokens,
            )
            describe(checkpoint, builder)
            builder.save(name)
    return weights.index


class _GraphBuilder(CpuGraph):
    """A network.Builder whose values are the names of tensors."""

    def __init__(
        self,
        folder: Path,
        weights: WeightFile,
        precision: str,
        progress: Callable[[int], object],
        recipe: Recipe,
        tied: bool,
        rough_tokens: int,
    ) -> None:
        super().__init__(folder, weights, precision)
        self._progress = progress
        self._recipe = recipe
        self._tied = tied
        self._rough_columns = rough_tokens - rough_tokens % PANEL_COLUMNS
        self._palettes: dict[str, list[str]] = {}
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
        gelu: bool = False,
        residual: str | None = None,
    ) -> str:
        self._progress(layer.weight.size)
        is_rotated = self._format(layer) == WeightFormat.ROTATED_INT8
        if layer.name == OUTPUT_LAYER and self._rough_columns and is_rotated:
            return self._rescored(x, layer)
        if layer.name in self._recipe:
            constants = self._palette(layer)
        else:
            constants = self._matrix(layer, *self._format(layer).pack(layer.weight))
        inputs = [x, *constants, *self._around_product(layer, norm, residual)]
        return self._custom(
            "Dense",
            layer.name,
            inputs,
            columns=len(layer.weight),
            format=self._format(layer).value,
            palette_bits=self._recipe.get(layer.name, 0),
            gelu=int(gelu),
        )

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

    def save(self, name: str) -> None:
        if self._stored:  # a node that feeds no output would be pruned
            self._output(self._node("Concat", self._stored, axis=0))
        super().save(name)

    def _rescored(self, x: str, layer: Layer) -> str:
        """See cpp/src/kernels/rescoring.h."""
        stored, columns = WeightFormat.ROTATED_INT8, self._rough_columns
        # Most of a token's weights are common to all tokens. Subtracting that mean cuts the
        # rounding error to a third.
        mean = layer.weight[:columns].mean(axis=0)
        centred = layer.weight - mean
        rough = Layer(f"{layer.name}.rough", centred[:columns])
        palette = palettize(stored.transform(rough.weight), _ROUGH_BITS)
        scores = self._custom(
            "Dense",
            rough.name,
            [x, *self._matrix(rough, *palette.pack()), "", "", "", ""],
            columns=columns,
            format=stored.value,
            palette_bits=_ROUGH_BITS,
            gelu=0,
        )
        inputs = [x, *self._matrix(layer, *stored.pack(centred))]
        inputs += [self._large(f"{layer.name}.mean", mean), scores]
        return self._custom("Rescore", layer.name, inputs, columns=len(centred))

    def _convolve(
        self, x: str, layer: Layer, stride: int, precision: str, residual: str = ""
    ) -> str:
        columns = len(layer.weight)
        matrix = pad_depth(layer.weight.transpose(0, 2, 1).reshape(columns, -1))
        stored = WeightFormat.of(precision, matrix.shape[1])
        inputs = [
            x,
            *self._matrix(layer, *stored.pack(matrix)),
            *self._around_product(layer, None, residual),
        ]
        return self._custom(
            "Convolution", layer.name, inputs, columns=columns, format=stored.value, stride=stride
        )

    def _palette(self, layer: Layer) -> list[str]:
        """A palettized layer's constants. Tied embeddings share the output layer's."""
        if layer.name not in self._palettes:
            stored = self._format(layer).transform(layer.weight)
            palette = palettize(stored, self._recipe[layer.name])
            self._palettes[layer.name] = self._matrix(layer, *palette.pack())
        return self._palettes[layer.name]
