"""A recurrent drafter as Core ML programs. The core's draft_programs.cpp runs them."""

from collections.abc import Sequence
from typing import Any

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, Program, types

from harken.compile.graphs import NORM_EPSILON
from harken.compile.whisper.coreml_weights import Var, Weights
from harken.compile.whisper.drafter_file import HEADS, KEY_SIZE, REACH, SIZE, StoredDrafter

_BEAMS = 3


def drafter_programs(drafter: StoredDrafter, lengths: Sequence[int]) -> dict[str, Program]:
    """The drafter's programs, keyed by the names of their packages."""
    builder, step, audio = _Builder(drafter), Program(), Program()
    step.add_function("main", builder.step())
    if not drafter.listens:
        return {f"drafter-{drafter.checksum}": step}
    for frames in lengths:
        audio.add_function(f"frames_{frames}", builder.listen(frames))
    return {f"drafter-{drafter.checksum}": step, f"drafter-audio-{drafter.checksum}": audio}


class _Builder:
    def __init__(self, drafter: StoredDrafter) -> None:
        self._drafter = drafter
        self._weights = Weights({})

    def listen(self, frames: int) -> Function:
        width, rows = self._drafter.width, frames // 2
        with _function(states=mb.TensorSpec((1, frames, width))) as function:
            pairs = mb.reshape(x=_half(function, "states"), shape=[rows, 2, width])
            x = mb.sub(x=mb.reduce_mean(x=pairs, axes=[1]), y=self._weight("audio_mean"))
            x = self._linear("audio", mb.mul(x=x, y=self._weight("audio_scale")))
            for index, gap in enumerate((1, 2)):
                edge = np.zeros((gap, SIZE), np.float16)
                padded = mb.concat(values=[edge, x, edge], axis=0)
                before, after = (
                    mb.slice_by_size(x=padded, begin=[first, 0], size=[rows, SIZE])
                    for first in (0, 2 * gap)
                )
                taps = mb.concat(values=[before, x, after], axis=1)
                x = mb.add(x=x, y=_gelu(self._linear(f"convolutions.{index}", taps)))
            gain, bias = self._weight("feature_norm.weight"), self._weight("feature_norm.bias")
            features = _normalised(x, gamma=gain, beta=bias, name="features")
            function.set_outputs([features, self._linear("keys", features, name="keys")])
        return function

    def step(self) -> Function:
        inputs = {
            "classes": mb.TensorSpec((_BEAMS,), types.int32),
            "states": mb.TensorSpec((_BEAMS, SIZE)),
            "hidden": mb.TensorSpec((1, self._drafter.width)),
            "from_hidden": mb.TensorSpec((1,)),
        }
        if self._drafter.listens:
            inputs["features"] = mb.TensorSpec((_BEAMS, REACH, SIZE))
            inputs["keys"] = mb.TensorSpec((_BEAMS, REACH, HEADS * KEY_SIZE))
            inputs["mask"] = mb.TensorSpec((_BEAMS, 1, REACH))
        with _function(**inputs) as function:
            x = state = self._next_state(function)
            outputs = [state]
            if self._drafter.listens:
                attended, pointer = self._attend(function, state)
                x = mb.concat(values=[state, attended], axis=1)
                outputs.append(pointer)
            x = self._linear("project", _gelu(self._linear("mix", x)))
            function.set_outputs([*outputs, self._linear("output", x, name="logits")])
        return function

    def _next_state(self, function: Function) -> Var:
        """A gated recurrent unit. A draft's first step has zeros for its states."""
        read = mb.gather(x=self._weight("output.weight"), indices=function.inputs["classes"])
        first = mb.tanh(x=self._linear("initial", _normalised(_half(function, "hidden"))))
        first = mb.mul(x=first, y=_half(function, "from_hidden"))
        state = mb.add(x=_half(function, "states"), y=first)
        (x_reset, x_update, x_new), (reset, update, new) = (
            mb.split(x=self._linear(layer, x), num_splits=3, axis=1)
            for layer, x in (("input_gates", read), ("state_gates", state))
        )
        reset = mb.sigmoid(x=mb.add(x=x_reset, y=reset))
        update = mb.sigmoid(x=mb.add(x=x_update, y=update))
        fresh = mb.tanh(x=mb.add(x=x_new, y=mb.mul(x=reset, y=new)))
        return mb.add(x=fresh, y=mb.mul(x=update, y=mb.sub(x=state, y=fresh)), name="new_states")

    def _attend(self, function: Function, state: Var) -> tuple[Var, Var]:
        """The heads' outputs, and the first head's scores."""
        queries = mb.split(x=self._linear("query", state), num_splits=HEADS, axis=1)
        keys = mb.split(x=_half(function, "keys"), num_splits=HEADS, axis=2)
        features, mask = _half(function, "features"), _half(function, "mask")
        attended, scores = [], []
        for head, (joined, own_keys) in enumerate(zip(queries, keys, strict=True)):
            row = mb.reshape(x=joined, shape=[_BEAMS, 1, KEY_SIZE + REACH])
            query = mb.slice_by_size(x=row, begin=[0, 0, 0], size=[_BEAMS, 1, KEY_SIZE])
            by_distance = mb.slice_by_size(x=row, begin=[0, 0, KEY_SIZE], size=[_BEAMS, 1, REACH])
            query = mb.mul(x=query, y=np.float16(KEY_SIZE**-0.5))
            matches = mb.add(x=mb.matmul(x=query, y=own_keys, transpose_y=True), y=by_distance)
            scores.append(mb.add(x=matches, y=mask, name=f"scores_{head}" if head else "pointer"))
            attended.append(mb.matmul(x=mb.softmax(x=scores[-1], axis=2), y=features))
        joined = mb.reshape(x=mb.concat(values=attended, axis=2), shape=[_BEAMS, HEADS * SIZE])
        return joined, scores[0]

    def _linear(self, layer: str, x: Var, **naming: str) -> Var:
        weight, bias = self._weight(f"{layer}.weight"), self._weight(f"{layer}.bias")
        return mb.linear(x=x, weight=weight, bias=bias, **naming)

    def _weight(self, name: str) -> Var:
        return self._weights.half(name, self._drafter.weights[name])


def _function(**inputs: Any) -> Function:
    return Function(inputs, opset_version=ct.target.macOS15)


def _half(function: Function, name: str) -> Var:
    return mb.cast(x=function.inputs[name], dtype="fp16")


def _gelu(x: Var) -> Var:
    return mb.gelu(x=x, mode="EXACT")


def _normalised(x: Var, **arguments: Any) -> Var:
    return mb.layer_norm(x=x, axes=[1], epsilon=np.float16(NORM_EPSILON), **arguments)
