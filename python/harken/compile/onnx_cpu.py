"""Builds the graphs for ONNX Runtime's CPU provider, with Harken's custom operators."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from harken.checkpoints.checkpoint import Checkpoint, Floats
from harken.compile.network import (
    OUTPUT_LAYER,
    Layer,
    describe_decoder,
    describe_encoder,
    ties_embeddings,
)
from harken.compile.packing import PANEL_COLUMNS, WeightFormat, pad_depth, to_half
from harken.compile.palettes import Recipe, palettize

WEIGHTS = "weights.bin"
ALIGNMENT = 4096  # tensors start on a page, since ONNX Runtime maps each by itself

_DOMAIN = "ai.harken"
_ROUGH_BITS = 4


def write_graphs(
    checkpoint: Checkpoint,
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
                precision,
                weights,
                progress,
                recipe or {},
                ties_embeddings(checkpoint),
                rough_tokens,
            )
            describe(checkpoint, builder)
            (bundle / f"{name}.onnx").write_bytes(builder.finish(name).SerializeToString())
    return weights.index


class WeightFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.index: dict[str, Any] = {}

    def add(self, name: str, values: NDArray[Any]) -> TensorProto:
        self._file.write(bytes(-self._file.tell() % ALIGNMENT))
        offset = self._file.tell()
        self._file.write(np.ascontiguousarray(values).data)
        self.index[name] = {"offset": offset, "type": values.dtype.name, "shape": values.shape}

        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = TensorProto(name=name, data_type=kind, dims=values.shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", WEIGHTS), ("offset", offset), ("length", values.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        return tensor


class _GraphBuilder:
    """A network.Builder whose values are the names of tensors."""

    def __init__(
        self,
        precision: str,
        weights: WeightFile,
        progress: Callable[[int], object],
        recipe: Recipe,
        tied: bool,
        rough_tokens: int,
    ) -> None:
        self._precision = precision
        self._weights = weights
        self._progress = progress
        self._recipe = recipe
        self._tied = tied
        self._rough_columns = rough_tokens - rough_tokens % PANEL_COLUMNS
        self._palettes: dict[str, list[str]] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[str] = []
        self._stored: list[str] = []

    def stem(self, first: Layer, second: Layer, positions: Layer) -> str:
        x = self._input("mel", TensorProto.FLOAT, [1, first.weight.shape[1], "mel_frames"])
        frames = self._input("frames", TensorProto.INT64, [1])
        zero = self._integers("zero", [0])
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
        inputs = [
            x,
            *constants,
            self._constant(f"{layer.name}.bias", layer.bias),
            *(self._norm_constants(norm) if norm else ["", ""]),
            residual or "",
        ]
        return self._custom(
            "Dense",
            layer.name,
            inputs,
            columns=len(layer.weight),
            format=self._format(layer).value,
            palette_bits=self._recipe.get(layer.name, 0),
            gelu=int(gelu),
        )

    def normalise(self, x: str, norm: Layer) -> str:
        return self._node("LayerNormalization", [x, *self._norm_constants(norm)], epsilon=1e-5)

    def encoder_attention(self, projected: str, layer: int) -> str:
        operator = "Int8EncoderAttention" if self._precision == "int8" else "EncoderAttention"
        return self._custom(operator, f"attention.{layer}", [projected], layer=layer)

    def encoder_output(self, x: str, norm: Layer) -> str:
        return self._custom("EncoderOutput", norm.name, [x, "", *self._norm_constants(norm)])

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
        self._outputs += [logits, hidden]

    def finish(self, name: str) -> onnx.ModelProto:
        if self._stored:  # a node that feeds no output would be pruned
            self._outputs.append(self._node("Concat", self._stored, axis=0))
        outputs = [
            helper.make_tensor_value_info(o, TensorProto.FLOAT, [None, None]) for o in self._outputs
        ]
        graph = helper.make_graph(self._nodes, name, self._inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="harken")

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
        inputs += [self._constant(f"{layer.name}.mean", mean), scores]
        return self._custom("Rescore", layer.name, inputs, columns=len(centred))

    def _convolve(
        self, x: str, layer: Layer, stride: int, precision: str, residual: str = ""
    ) -> str:
        columns = len(layer.weight)
        matrix = pad_depth(layer.weight.transpose(0, 2, 1).reshape(columns, -1))
        stored = WeightFormat.of(precision, matrix.shape[1])
        bias = self._constant(f"{layer.name}.bias", layer.bias)
        inputs = [x, *self._matrix(layer, *stored.pack(matrix)), bias, "", "", residual]
        return self._custom(
            "Convolution", layer.name, inputs, columns=columns, format=stored.value, stride=stride
        )

    def _format(self, layer: Layer) -> WeightFormat:
        return WeightFormat.of(self._precision, layer.weight.shape[1])

    def _look_up(self, table: Layer, rows: str) -> str:
        return self._widen(self._node("Gather", [self._table(table), rows]))

    def _palette(self, layer: Layer) -> list[str]:
        """A palettized layer's constants. Tied embeddings share the output layer's."""
        if layer.name not in self._palettes:
            stored = self._format(layer).transform(layer.weight)
            palette = palettize(stored, self._recipe[layer.name])
            self._palettes[layer.name] = self._matrix(layer, *palette.pack())
        return self._palettes[layer.name]

    def _matrix(self, layer: Layer, packed: NDArray[np.uint8], scales: Floats | None) -> list[str]:
        return [
            self._constant(f"{layer.name}.packed", packed),
            self._constant(f"{layer.name}.scales", scales),
        ]

    def _integers(self, name: str, values: ArrayLike) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(values, np.int64), name))
        return name

    def _input(self, name: str, kind: int, shape: list[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def _constant(self, name: str, values: NDArray[Any] | None) -> str:
        if values is None:
            return ""
        self._constants.append(self._weights.add(name, values))
        return name

    def _norm_constants(self, norm: Layer) -> list[str]:
        parts: dict[str, Floats | None] = {"weight": norm.weight, "bias": norm.bias}
        return [self._constant(f"{norm.name}.{part}", values) for part, values in parts.items()]

    def _table(self, layer: Layer) -> str:
        """Weights that stock operators read. They have 16 bits unless the bundle is fp32."""
        values = layer.weight if self._precision == "fp32" else to_half(layer.weight)
        return self._constant(f"{layer.name}.weight", values)

    def _widen(self, x: str) -> str:
        return x if self._precision == "fp32" else self._node("Cast", [x], to=TensorProto.FLOAT)

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{operator}.{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _custom(self, operator: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self._nodes.append(
            helper.make_node(operator, inputs, [name], name, domain=_DOMAIN, **attributes)
        )
        return name
