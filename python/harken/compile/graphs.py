"""What the builders of ONNX graphs share, for any model family."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from harken.checkpoints.checkpoint import Floats
from harken.compile.layer import Activation, Layer
from harken.compile.packing import WeightFormat, to_half
from harken.compile.palettes import Recipe, palettize

WEIGHTS = "weights.bin"
INDEX = "weights.json"  # where each tensor lies
ALIGNMENT = 4096  # tensors start on a page, since ONNX Runtime maps each by itself
NORM_EPSILON = 1e-5

_DOMAIN = "ai.harken"

TensorShape: TypeAlias = list[int | str | None]


class Nodes:
    """Builds a graph node by node. Values name tensors."""

    def __init__(self) -> None:
        super().__init__()
        self._graph = onnx.GraphProto()

    def take_model(self, name: str) -> onnx.ModelProto:
        """Ends the graph, and begins another."""
        graph, self._graph = self._graph, onnx.GraphProto()
        graph.name = name
        opsets = [helper.make_opsetid("", 20)]
        domains = {node.domain for node in graph.node if node.domain}
        opsets += [helper.make_opsetid(domain, 1) for domain in sorted(domains)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="harken")

    def _input(self, name: str, kind: int, shape: TensorShape) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def _small(self, values: NDArray[Any]) -> str:
        name = f"constant.{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def _ints(self, *values: int) -> str:
        return self._small(np.array(values, np.int64))

    def _node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{operator}.{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _custom(self, operator: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self._graph.node.append(
            helper.make_node(operator, inputs, [name], name, domain=_DOMAIN, **attributes)
        )
        return name


class Graph(Nodes, ExitStack):
    """Builds graphs over one file of weights, which it closes on exit."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._weights = self.enter_context((folder / WEIGHTS).open("wb"))
        self._index: dict[str, Any] = {}

    def save(self, name: str) -> None:
        (self._folder / f"{name}.onnx").write_bytes(self.take_model(name).SerializeToString())

    def normalise(self, x: str, norm: Layer) -> str:
        return self._node("LayerNormalization", [x, *self._parameters(norm)], epsilon=NORM_EPSILON)

    def _parameters(self, layer: Layer) -> list[str]:
        parts = {"weight": layer.weight, "bias": layer.bias}
        return [self._large(f"{layer.name}.{part}", values) for part, values in parts.items()]

    def _gate(self, values: str, gates: str) -> str:
        return self._node("Mul", [values, self._node("Sigmoid", [gates])])

    def _large(self, name: str, values: NDArray[Any] | None) -> str:
        """A constant in the file of weights. None gives an input that is left out."""
        if values is None:
            return ""
        if name not in self._index:  # several graphs may share it
            self._weights.write(bytes(-self._weights.tell() % ALIGNMENT))
            place = {"offset": self._weights.tell(), "type": values.dtype.name}
            self._index[name] = place | {"shape": values.shape}
            self._weights.write(np.ascontiguousarray(values).data)
        offset = self._index[name]["offset"]

        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = self._graph.initializer.add(name=name, data_type=kind, dims=values.shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", WEIGHTS), ("offset", offset), ("length", values.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        return name

    def _split(self, x: str, parts: int) -> list[str]:
        """Along the last axis."""
        names = [f"{x}.{part}" for part in range(parts)]
        self._graph.node.append(helper.make_node("Split", [x], names, axis=-1, num_outputs=parts))
        return names

    def _slice(self, x: str, start: int | str, end: int | str, axis: int) -> str:
        bounds = [self._ints(n) if isinstance(n, int) else n for n in (start, end, axis)]
        return self._node("Slice", [x, *bounds])


class CpuGraph(Graph):
    """For ONNX Runtime's CPU provider, with Harken's custom operators."""

    def __init__(
        self, folder: Path, precision: str, progress: Callable[[int], object], recipe: Recipe
    ) -> None:
        """`progress` is given the number of parameters as they are written."""
        super().__init__(folder)
        self._precision = precision
        self._progress = progress
        self._recipe = recipe
        self._palettes: dict[str, list[str]] = {}

    def save_index(self) -> None:
        (self._folder / INDEX).write_text(json.dumps(self._index), encoding="utf-8")

    def _output(self, x: str) -> None:
        self._graph.output.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [None, None]))

    def _format(self, layer: Layer) -> WeightFormat:
        return WeightFormat.of(self._precision, layer.weight.shape[1])

    def _matrix(self, layer: Layer, packed: NDArray[np.uint8], scales: Floats | None) -> list[str]:
        return [
            self._large(f"{layer.name}.packed", packed),
            self._large(f"{layer.name}.scales", scales),
        ]

    def _palette(self, layer: Layer) -> list[str]:
        """A palettized layer's constants. Tied layers share them."""
        if layer.name not in self._palettes:
            stored = self._format(layer).transform(layer.weight)
            palette = palettize(stored, self._recipe[layer.name])
            self._palettes[layer.name] = self._matrix(layer, *palette.pack())
        return self._palettes[layer.name]

    def _weights_of(self, layer: Layer) -> tuple[list[str], dict[str, int]]:
        """A product's constants, and the attributes that say how they are stored."""
        stored, bits = self._format(layer), self._recipe.get(layer.name, 0)
        matrix = self._palette(layer) if bits else self._matrix(layer, *stored.pack(layer.weight))
        return matrix, {"format": stored.value, "palette_bits": bits}

    def _product(
        self,
        operator: str,
        x: str,
        layer: Layer,
        matrix: list[str],
        norm: Layer | None,
        residual: str | None,
        **attributes: int,
    ) -> str:
        inputs = [x, *matrix, self._large(f"{layer.name}.bias", layer.bias)]
        inputs += [*(self._parameters(norm) if norm else ["", ""]), residual or ""]
        return self._custom(operator, layer.name, inputs, columns=len(layer.weight), **attributes)

    def _look_up(self, table: Layer, rows: str) -> str:
        return self._widen(self._node("Gather", [self._table(table), rows]))

    def _table(self, layer: Layer) -> str:
        """Weights that stock operators read. They have 16 bits unless the bundle is fp32."""
        values = layer.weight if self._precision == "fp32" else to_half(layer.weight)
        return self._large(f"{layer.name}.weight", values)

    def _widen(self, x: str) -> str:
        return x if self._precision == "fp32" else self._node("Cast", [x], to=TensorProto.FLOAT)


class StockGraph(Graph):
    """In fp16 and with stock operators, for CUDA and ONNX Runtime's other providers."""

    def linear(
        self,
        x: str,
        layer: Layer,
        *,
        norm: Layer | None = None,
        activation: Activation = Activation.NONE,
        residual: str | None = None,
    ) -> str:
        assert activation != Activation.RELU
        weight, *bias = self._parameters(Layer(layer.name, layer.weight.T, layer.bias))
        x = self._node("MatMul", [self.normalise(x, norm) if norm else x, weight])
        x = self._node("Add", [x, *bias]) if bias else x
        if activation == Activation.GELU:
            x = self._node("Gelu", [x])
        elif activation == Activation.SILU:
            x = self._gate(x, x)
        return self._node("Add", [x, residual]) if residual else x

    def _float_input(self, name: str, shape: TensorShape) -> str:
        given = self._input(name, TensorProto.FLOAT, shape)
        return self._node("Cast", [given], to=TensorProto.FLOAT16)

    def _output(
        self, name: str, x: str, shape: TensorShape, kind: int = TensorProto.FLOAT16
    ) -> str:
        """Renames `x`, which nothing may have read yet. An Identity would copy a whole cache."""
        next(node for node in reversed(self._graph.node) if node.name == x).output[0] = name
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def _float_output(self, name: str, x: str, shape: TensorShape) -> None:
        self._output(name, self._node("Cast", [x], to=TensorProto.FLOAT), shape, TensorProto.FLOAT)

    def _parameters(self, layer: Layer) -> list[str]:
        parts = {"weight": layer.weight, "bias": layer.bias}
        return [
            self._large(f"{layer.name}.{part}", to_half(values))
            for part, values in parts.items()
            if values is not None
        ]
