"""Builds Core ML's programs, in the Neural Engine's layout: [1, channels, 1, positions]."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, Program, types

from harken.compile.graphs import NORM_EPSILON
from harken.compile.layer import Activation, Layer
from harken.compile.palettes import Recipe
from harken.compile.whisper.checkpoint import HEAD_SIZE, WINDOW_FRAMES
from harken.compile.whisper.coreml_drafter import drafter_programs
from harken.compile.whisper.coreml_weights import Var, Weights
from harken.compile.whisper.drafter_file import StoredDrafter
from harken.compile.whisper.network import (
    OUTPUT_LAYER,
    describe_decoder,
    describe_encoder,
    ties_embeddings,
)
from harken.compile.whisper.programs import QUERY_SCALE, Halves, Source

# One function with this many rows serves a token, a draft, beams and a prompt, so that only one
# function ever uses a state.
_ROWS = 8
_STATE_FRAMES = 1504  # the Neural Engine refuses a state whose width is no multiple of 32
_KINDS = ("keys", "values")
_MASKED = -30000


def write_packages(
    source: Source, folder: Path, recipe: Recipe, drafters: Sequence[StoredDrafter]
) -> dict[str, Any]:
    """Write the packages, and return their layout. `recipe` may be empty."""
    programs = {name: Program() for name in ("encoder", "keys", "decoder")}
    weights, silence = Weights(recipe), cache(source.silence)
    for frames in source.encoder_lengths:
        with _FunctionBuilder(source, weights, silence, programs, frames) as builder:
            describe_encoder(source.checkpoint, builder)
    with _FunctionBuilder(source, weights, silence, programs, 0) as builder:
        describe_decoder(source.checkpoint, builder)
    for drafter in drafters:
        programs |= drafter_programs(drafter, source.encoder_lengths)

    for name in list(programs):
        program = programs.pop(name)
        program.default_function_name = next(iter(program.functions))
        program.export_as_multifunction = "main" not in program.functions
        ct.convert(
            program,
            minimum_deployment_target=ct.target.macOS15,
            pass_pipeline=ct.PassPipeline.EMPTY,  # the types and the layout are final
            skip_model_load=True,
            package_dir=str(folder / f"{name}.mlpackage"),
        )
    layout = source.layout(rows=_ROWS, fixed_rows=True)
    return layout | ({"drafters": [str(each.checksum) for each in drafters]} if drafters else {})


class _FunctionBuilder(ExitStack):
    """A network.Builder that adds functions for one length to the programs."""

    def __init__(
        self,
        source: Source,
        weights: Weights,
        silence: Callable[[int], tuple[Halves, Halves]],
        programs: dict[str, Program],
        frames: int,
    ) -> None:
        super().__init__()
        self._source = source
        self._shape = source.checkpoint.shape
        self._weights = weights
        self._silence = silence
        self._programs = programs
        self._frames = frames
        self._outputs: list[Var] = []
        self._scores: list[Var] = []
        self._layers: dict[str, list[Var]] = {kind: [] for kind in _KINDS}  # of the next state

    def stem(self, first: Layer, second: Layer, positions: Layer) -> Var:
        inputs = {"mel": mb.TensorSpec((1, self._shape.mel_bands, 2 * self._frames + 2))}
        if self._source.takes_sample:
            inputs["positions"] = mb.TensorSpec((self._frames,), types.int32)
            inputs["biases"] = mb.TensorSpec((self._frames,))
        self._begin("encoder", **inputs)
        offsets = self._offsets(positions)  # first, since a look-up cannot run on the Neural Engine
        self._biases = self._half_input("biases") if self._source.takes_sample else None
        x = mb.expand_dims(x=self._half_input("mel"), axes=[2])
        for layer, stride in ((first, 1), (second, 2)):
            x = mb.conv(
                x=x,
                weight=self._weights.half(f"{layer.name}.weight", layer.weight[:, :, None]),
                bias=self._bias(layer),
                strides=[1, stride],
                pad_type="custom",
                pad=[0, 0, 1, 1],
            )
            x = mb.gelu(x=x, mode="EXACT")
        x = mb.slice_by_size(x=x, begin=[0, 0, 0, 0], size=[*x.shape[:3], self._frames])
        return mb.add(x=x, y=offsets)

    def embed(self, tokens: Layer, positions: Layer) -> Var:
        cells = self._source.cells
        grid = {n: mb.TensorSpec((1, _ROWS), types.int32) for n in ("tokens", "positions", "cells")}
        # All layers share four states, since Core ML is known to fail with many.
        heads = self._shape.decoder_layers * self._shape.heads
        states = {
            f"{cache}_{kind}": mb.StateTensorSpec((1, heads, HEAD_SIZE, length), types.fp16)
            for cache, length in (("token", cells), ("audio", _STATE_FRAMES))
            for kind in _KINDS
        }
        mask, wanted = mb.TensorSpec((1, 1, _ROWS, cells)), mb.TensorSpec((_ROWS,), types.int32)
        self._begin("decoder", **grid, mask=mask, wanted=wanted, **states)

        # What needs integers cannot run on the Neural Engine, so all of it comes first.
        if ties_embeddings(self._source.checkpoint):  # stored once, as the output layer
            tokens = Layer(OUTPUT_LAYER, tokens.weight)
        rows = [
            mb.gather(x=part, indices=mb.reshape(x=self._inputs[name], shape=[_ROWS]))
            for name, table in (("tokens", tokens), ("positions", positions))
            for part in self._weights.kernels(table)
        ]
        self._placement = _one_hot(self._inputs["cells"], cells)
        self._selection = _one_hot(self._inputs["wanted"], _ROWS)
        self._mask = self._half_input("mask")
        written = mb.reduce_max(x=self._placement, axes=[2], keep_dims=True)
        self._unwritten = mb.sub(x=np.float16(1), y=written)
        self._states = {name: mb.read_state(input=self._inputs[name]) for name in states}
        return mb.transpose(x=_sum(rows), perm=[2, 1, 3, 0])

    def linear(
        self,
        x: Var,
        layer: Layer,
        *,
        norm: Layer | None = None,
        activation: Activation = Activation.NONE,
        residual: Var | None = None,
    ) -> Var:
        x = self.normalise(x, norm) if norm else x
        dense, *outliers = self._weights.kernels(layer)
        parts = [mb.conv(x=x, weight=dense, bias=self._bias(layer))]
        parts += [mb.conv(x=x, weight=kernel) for kernel in outliers]
        x = _sum(parts)
        x = mb.gelu(x=x, mode="EXACT") if activation == Activation.GELU else x
        return x if residual is None else mb.add(x=x, y=residual)

    def normalise(self, x: Var, norm: Layer) -> Var:
        gain, epsilon = self._weights.half(norm.name, norm.weight), np.float16(NORM_EPSILON)
        return mb.layer_norm(x=x, axes=[1], gamma=gain, beta=self._bias(norm), epsilon=epsilon)

    def encoder_output(self, x: Var, norm: Layer) -> Var:
        x = self.normalise(x, norm)
        # The encoder ends here, and the function of the decoder's keys begins.
        shape = (1, self._frames, self._shape.width)
        self._output_rows("states", x, shape)
        self.close()
        if self._source.takes_sample:  # the core repeats the sample's rows to fill the window
            self._frames = WINDOW_FRAMES
        self._begin("keys", states=mb.TensorSpec((1, self._frames, self._shape.width)))
        return mb.expand_dims(
            x=mb.transpose(x=self._half_input("states"), perm=[0, 2, 1]), axes=[2]
        )

    def encoder_attention(self, projected: Var, layer: int) -> Var:
        queries, *own = self._split(projected, 3)
        keys, values = (
            _join([live, *self._tail(layer, kind)]) for kind, live in zip(_KINDS, own, strict=True)
        )
        scores = _score(queries, keys)
        if self._source.takes_sample:
            scores = mb.add(x=scores, y=self._biases)
        return self._attend(scores, values)

    def store_cross_keys(self, projected: Var, layer: int) -> None:
        spare = np.zeros((1, self._shape.heads, HEAD_SIZE, _STATE_FRAMES - WINDOW_FRAMES), "f2")
        for kind, live in zip(_KINDS, self._split(projected, 2), strict=True):
            parts = [live, *self._tail(self._shape.encoder_layers + layer, kind), spare]
            self._layers[kind].append(mb.concat(values=parts, axis=3))
            if layer == self._shape.decoder_layers - 1:
                whole = mb.concat(values=self._layers[kind], axis=1, name=f"audio_{kind}")
                self._outputs.append(whole)

    def decoder_attention(self, projected: Var, layer: int) -> Var:
        queries, *own = self._split(projected, 3)
        history = []
        # The Neural Engine has no scatter, so a product puts the rows in their cells.
        for kind, rows in zip(_KINDS, own, strict=True):
            kept = mb.mul(x=self._layer_of(f"token_{kind}", layer), y=self._unwritten)
            updated = mb.add(x=kept, y=mb.matmul(x=rows, y=self._placement))
            self._layers[kind].append(updated)
            if layer == self._shape.decoder_layers - 1:
                # The last layer reads the new state, so that no pass removes the update as unused.
                name, whole = f"token_{kind}", mb.concat(values=self._layers[kind], axis=1)
                self._states[name] = mb.coreml_update_state(state=self._inputs[name], value=whole)
                updated = self._layer_of(name, layer)
            history.append(updated)
        return self._attend(mb.add(x=_score(queries, history[0]), y=self._mask), history[1])

    def cross_attention(self, queries: Var, layer: int) -> Var:
        keys, values = (self._layer_of(f"audio_{kind}", layer) for kind in _KINDS)
        scores = _score(self._by_head(queries), keys)
        self._scores += [
            mb.slice_by_size(x=scores, begin=[0, head, 0, 0], size=[1, 1, _ROWS, WINDOW_FRAMES])
            for own, head in self._source.alignment_heads
            if own == layer
        ]
        spare = np.where(np.arange(_STATE_FRAMES) < WINDOW_FRAMES, 0, _MASKED).astype(np.float16)
        return self._attend(mb.add(x=scores, y=spare), values)

    def wanted_rows(self, x: Var) -> Var:
        x = mb.matmul(x=self._by_head(x), y=self._selection, transpose_y=True)
        return mb.reshape(x=x, shape=[1, self._shape.width, 1, _ROWS])

    def decoder_outputs(self, logits: Var, hidden: Var) -> None:
        self._output_rows("logits", logits, (_ROWS, self._shape.vocabulary_size))
        self._output_rows("hidden", hidden, (_ROWS, self._shape.width))
        self._outputs.append(mb.concat(values=self._scores, axis=1, name="alignment"))

    def _begin(self, program: str, **inputs: Any) -> None:
        """Operations go to the new function until the builder is closed."""
        function = Function(inputs, opset_version=ct.target.macOS15)
        name = f"frames_{self._frames}" if self._frames else "main"
        self._inputs, self._outputs = function.inputs, []
        self.callback(self._programs[program].add_function, name, function)
        self.enter_context(function)
        self.callback(function.set_outputs, self._outputs)

    def _offsets(self, positions: Layer) -> Var:
        """The embeddings of the encoder's positions."""
        if not self._source.takes_sample:
            first = positions.weight[: self._frames].T[None, :, None]
            return self._weights.half(f"{positions.name}.{self._frames}", first)
        table = self._weights.half(positions.name, positions.weight[:, :, None, None])
        rows = mb.gather(x=table, indices=self._inputs["positions"])
        return mb.transpose(x=rows, perm=[2, 1, 3, 0])

    def _layer_of(self, state: str, layer: int) -> Var:
        x, heads = self._states[state], self._shape.heads
        return mb.slice_by_size(x=x, begin=[0, layer * heads, 0, 0], size=[1, heads, *x.shape[2:]])

    def _tail(self, site: int, kind: str) -> list[Var]:
        """The cached silence after the window, in pieces shared by every length's function."""
        if not self._source.silence_file:
            return []
        parts = []
        for start, end in pairwise(n for n in self._source.encoder_lengths if n >= self._frames):
            cached = self._silence(site)[_KINDS.index(kind)][None, :, start:end].swapaxes(2, 3)
            parts.append(self._weights.constant(f"silence.{site}.{kind}.{start}", cached))
        return parts

    def _attend(self, scores: Var, values: Var) -> Var:
        attended = mb.matmul(x=values, y=mb.softmax(x=scores, axis=3), transpose_y=True)
        return mb.reshape(x=attended, shape=[1, self._shape.width, 1, attended.shape[3]])

    def _by_head(self, x: Var) -> Var:
        return mb.reshape(x=x, shape=[1, self._shape.heads, HEAD_SIZE, x.shape[3]])

    def _split(self, x: Var, parts: int) -> list[Var]:
        return [self._by_head(part) for part in mb.split(x=x, num_splits=parts, axis=1)]

    def _bias(self, layer: Layer) -> Var:
        return None if layer.bias is None else self._weights.half(f"{layer.name}.bias", layer.bias)

    def _half_input(self, name: str) -> Var:
        return mb.cast(x=self._inputs[name], dtype="fp16")

    def _output_rows(self, name: str, x: Var, shape: tuple[int, ...]) -> None:
        rows = mb.transpose(x=x, perm=[0, 2, 3, 1])
        self._outputs.append(mb.reshape(x=rows, shape=list(shape), name=name))


def _score(queries: Var, keys: Var) -> Var:
    return mb.matmul(x=mb.mul(x=queries, y=QUERY_SCALE), y=keys, transpose_x=True)


def _sum(parts: list[Var]) -> Var:
    return reduce(lambda a, b: mb.add(x=a, y=b), parts)


def _join(parts: list[Var]) -> Var:
    return mb.concat(values=parts, axis=3) if len(parts) > 1 else parts[0]


def _one_hot(indices: Var, size: int) -> Var:
    """[1, 1, rows, size]"""
    column = mb.reshape(x=indices, shape=[1, 1, _ROWS, 1])
    row = np.arange(size, dtype=np.int32).reshape(1, 1, 1, size)
    return mb.cast(x=mb.equal(x=column, y=row), dtype="fp16")
