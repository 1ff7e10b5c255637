"""Builds Whisper's fp16 graphs of stock operators, for CUDA and ONNX Runtime's other providers."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from harken.compile.graphs import StockGraph, TensorShape
from harken.compile.layer import Layer
from harken.compile.whisper.checkpoint import HEAD_SIZE, WINDOW_FRAMES
from harken.compile.whisper.network import describe_decoder, describe_encoder
from harken.compile.whisper.programs import QUERY_SCALE, Source

_ROWS = 32
_BATCH_FRAMES = 4 * WINDOW_FRAMES  # for which large-v3's attention scores take 360 MB
# Keys and values are [lanes, heads, ...], each laid out as its matrix product reads it.
_POSITION_AXIS = {"keys": 3, "values": 2}


def write_graphs(source: Source, folder: Path) -> dict[str, Any]:
    """Write the graphs and their weights, and return their layout."""
    with _GraphBuilder(source, folder) as builder:
        for fuses in (True, False):
            builder.fuses = fuses
            describe_encoder(source.checkpoint, builder)
            builder.save("keys")
        describe_decoder(source.checkpoint, builder)
        builder.save("decoder")
    return source.layout(rows=_ROWS, fixed_rows=False) | {"batch_frames": _BATCH_FRAMES}


class _GraphBuilder(StockGraph):
    """A network.Builder whose values are the names of [lanes, rows, channels] tensors."""

    def __init__(self, source: Source, folder: Path) -> None:
        super().__init__(folder)
        self._source = source
        self._shape = source.checkpoint.shape
        self._scores: list[str] = []
        # Whether the encoder uses ONNX Runtime's own attention, which most providers lack.
        self.fuses = False

    def stem(self, first: Layer, second: Layer, positions: Layer) -> str:
        x = self._float_input("mel", ["windows", self._shape.mel_bands, "mel_frames"])
        windows = self._node("Shape", [x], end=1)
        self._copies: str | None = self._node("Concat", [windows, self._ints(1, 1, 1)], axis=0)
        for layer, stride in ((first, 1), (second, 2)):
            inputs = [x, *self._parameters(layer)]
            x = self._node("Gelu", [self._node("Conv", inputs, pads=[1, 1], strides=[stride])])
        x = self._node("Transpose", [self._slice(x, 0, -1, axis=2)], perm=[0, 2, 1])
        self._frames = self._node("Shape", [x], start=1, end=2)
        (table,) = self._parameters(positions)
        if self._source.takes_sample:
            places = self._input("positions", TensorProto.INT32, ["sampled_rows"])
            if self.fuses:
                self._repeats = self._repeated_rows(
                    self._input("biases", TensorProto.FLOAT, ["sampled_rows"])
                )
            else:
                self._biases = self._float_input("biases", ["sampled_rows"])
            return self._node("Add", [x, self._node("Gather", [table, places])])
        return self._node("Add", [x, self._slice(table, 0, self._frames, axis=0)])

    def embed(self, tokens: Layer, positions: Layer) -> str:
        grid: TensorShape = ["lanes", "rows"]
        rows = [
            self._node(
                "Gather", [*self._parameters(table), self._input(name, TensorProto.INT32, grid)]
            )
            for name, table in (("tokens", tokens), ("positions", positions))
        ]
        cells = self._input("cells", TensorProto.INT32, grid)
        spread = self._small(np.zeros((1, self._shape.heads, 1, HEAD_SIZE), np.int32))
        cells = self._node("Add", [self._node("Unsqueeze", [cells, self._ints(1, 3)]), spread])
        self._cells = {"keys": self._node("Transpose", [cells], perm=[0, 1, 3, 2]), "values": cells}
        self._mask = self._float_input("mask", ["lanes", 1, "rows", self._source.cells])
        return self._node("Add", rows)

    def encoder_output(self, x: str, norm: Layer) -> str:
        x = self.normalise(x, norm)
        # The encoder ends here, and the graph of the decoder's keys begins.
        self._float_output("states", x, ["windows", "frames", self._shape.width])
        self.save("encoder-fused" if self.fuses else "encoder")
        self._copies = None
        x = self._float_input("states", [1, "frames", self._shape.width])
        self._frames = self._node("Shape", [x], start=1, end=2)
        return x

    def encoder_attention(self, projected: str, layer: int) -> str:
        queries, *own = self._split(projected, 3)
        window = self._whole_window(own, layer)
        if self.fuses:
            return self._attend_fused(queries, window["keys"], window["values"])
        scores = self._score(queries, window["keys"])
        if self._source.takes_sample:
            scores = self._node("Add", [scores, self._biases])
        return self._attend(scores, window["values"])

    def store_cross_keys(self, projected: str, layer: int) -> None:
        site = self._shape.encoder_layers + layer
        for kind, window in self._whole_window(self._split(projected, 2), site).items():
            self._output(f"new.audio_{kind}_{layer}", window, self._cache(kind, WINDOW_FRAMES, 1))
            # Zero the token cache: a mask cannot hide a NaN, and fresh memory may hold one.
            shape = self._cache(kind, self._source.cells, 1)
            zero = numpy_helper.from_array(np.zeros(1, np.float16))
            zeros = self._node("ConstantOfShape", [self._small(np.array(shape))], value=zero)
            self._output(f"new.token_{kind}_{layer}", zeros, shape)

    def decoder_attention(self, projected: str, layer: int) -> str:
        queries, *own = self._split(projected, 3)
        history = {}
        for (kind, axis), rows in zip(_POSITION_AXIS.items(), own, strict=True):
            shape = self._cache(kind, self._source.cells)
            cache = self._input(f"cache.token_{kind}_{layer}", TensorProto.FLOAT16, shape)
            inputs = [cache, self._cells[kind], self._by_head(rows, kind)]
            written = self._node("ScatterElements", inputs, axis=axis)
            history[kind] = self._output(f"new.token_{kind}_{layer}", written, shape)
        scores = self._node("Add", [self._score(queries, history["keys"]), self._mask])
        return self._attend(scores, history["values"])

    def cross_attention(self, queries: str, layer: int) -> str:
        keys, values = (
            self._input(
                f"cache.audio_{kind}_{layer}", TensorProto.FLOAT16, self._cache(kind, WINDOW_FRAMES)
            )
            for kind in _POSITION_AXIS
        )
        scores = self._score(queries, keys)
        if heads := [head for own, head in self._source.alignment_heads if own == layer]:
            self._scores.append(self._node("Gather", [scores, self._ints(*heads)], axis=1))
        return self._attend(scores, values)

    def wanted_rows(self, x: str) -> str:
        x = self._node("Reshape", [x, self._ints(-1, self._shape.width)])
        return self._node("Gather", [x, self._input("wanted", TensorProto.INT32, ["wanted"])])

    def decoder_outputs(self, logits: str, hidden: str) -> None:
        self._float_output("logits", logits, ["wanted", self._shape.vocabulary_size])
        self._float_output("hidden", hidden, ["wanted", self._shape.width])
        shape: TensorShape = ["lanes", len(self._source.alignment_heads), "rows", WINDOW_FRAMES]
        self._float_output("alignment", self._node("Concat", self._scores, axis=1), shape)

    def _whole_window(self, own: list[str], site: int) -> dict[str, str]:
        """The window's keys and values, followed by those of the silence."""
        live = {kind: self._by_head(x, kind) for kind, x in zip(_POSITION_AXIS, own, strict=True)}
        if not self._source.silence_file:
            return live
        whole = {}
        silence = self._source.silence(site)
        for (kind, axis), cached in zip(_POSITION_AXIS.items(), silence, strict=True):
            # One position more, cut off again below, since Core ML takes no empty tensor.
            cached = np.pad(cached, ((0, 0), (0, 1), (0, 0)))[None].swapaxes(2, axis)
            tail = self._large(f"silence.{site}.{kind}", cached)
            tail = self._slice(tail, self._frames, WINDOW_FRAMES + 1, axis)
            if self._copies:
                tail = self._node("Expand", [tail, self._copies])
            joined = self._node("Concat", [live[kind], tail], axis=axis)
            whole[kind] = self._slice(joined, 0, WINDOW_FRAMES, axis)
        return whole

    def _repeated_rows(self, biases: str) -> str:
        """For each of a window's positions, the row that stands for it."""
        counts = self._node("Round", [self._node("Exp", [biases])])
        ends = self._node("CumSum", [counts, self._small(np.array(0, np.int64))])
        positions = self._small(np.arange(WINDOW_FRAMES, dtype=np.float32)[:, None])
        passed = self._node(
            "Cast", [self._node("LessOrEqual", [ends, positions])], to=TensorProto.FLOAT
        )
        rows = self._node("ReduceSum", [passed, self._ints(1)], keepdims=0)
        return self._node("Cast", [rows], to=TensorProto.INT64)

    def _attend_fused(self, queries: str, keys: str, values: str) -> str:
        parts = [self._node("Transpose", [keys], perm=[0, 1, 3, 2]), values]
        if self._source.takes_sample:  # CUDA's fastest kernel takes no bias, so rows are repeated
            parts = [self._node("Gather", [part, self._repeats], axis=2) for part in parts]
        fused = {"domain": "com.microsoft", "num_heads": self._shape.heads}
        return self._node("MultiHeadAttention", [queries, *parts], **fused)

    def _score(self, queries: str, keys: str) -> str:
        queries = self._node("Mul", [queries, self._small(np.array(QUERY_SCALE))])
        return self._node("MatMul", [self._by_head(queries, "values"), keys])

    def _attend(self, scores: str, values: str) -> str:
        attended = self._node("MatMul", [self._node("Softmax", [scores], axis=-1), values])
        attended = self._node("Transpose", [attended], perm=[0, 2, 1, 3])
        return self._node("Reshape", [attended, self._ints(0, 0, self._shape.width)])

    def _by_head(self, x: str, kind: str) -> str:
        x = self._node("Reshape", [x, self._ints(0, 0, self._shape.heads, HEAD_SIZE)])
        return self._node("Transpose", [x], perm=[0, 2, 3, 1] if kind == "keys" else [0, 2, 1, 3])

    def _cache(self, kind: str, positions: int, lanes: int | str = "lanes") -> TensorShape:
        shape: TensorShape = [lanes, self._shape.heads, HEAD_SIZE]
        shape.insert(_POSITION_AXIS[kind], positions)
        return shape
