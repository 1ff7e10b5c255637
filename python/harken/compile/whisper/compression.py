"""Chooses each matrix's bits so that a bundle meets a size with the least change to its output."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harken import _core
from harken.checkpoints.checkpoint import Floats
from harken.compile.graphs import ALIGNMENT, INDEX, WEIGHTS
from harken.compile.layer import Layer
from harken.compile.packing import WeightFormat, to_half
from harken.compile.palettes import WIDTHS, palettize, relative_errors
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.network import OUTPUT_LAYER, linear_layers, ties_embeddings
from harken.errors import OptionError
from harken.files import write_whole
from harken.native import runtime

# Probe with the fewest bits, whose effect is well above the noise of int8 activations.
_PROBE_BITS = WIDTHS[0]
# Only this many top-scoring tokens are compared, since those decide a transcript.
_TOP_TOKENS = 32
_EMBEDDINGS = "decoder.embed_tokens.weight"


@dataclass(frozen=True)
class Matrix:
    name: str
    outputs: int
    inputs: int
    harm: Mapping[int, float]  # the expected change of the logits, by bits

    def size(self, bits: int) -> int:
        return _stored_size(self.outputs, self.inputs, bits)


class ProbeNotes:
    """Each matrix's harm, saved as soon as it is measured, so that a stopped run can resume."""

    def __init__(self, file: Path, source: str) -> None:
        self._file, self._source = file, source
        self.harms: dict[str, dict[int, float]] = {}
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            stored = json.loads(file.read_bytes())[source]
            self.harms = {
                name: {bits: float(harm[str(bits)]) for bits in WIDTHS}
                for name, harm in stored.items()
            }

    def add(self, name: str, harm: dict[int, float]) -> None:
        self.harms[name] = harm
        write_whole(self._file, [json.dumps({self._source: self.harms})])


def _stored_size(outputs: int, inputs: int, bits: int) -> int:
    """An upper bound of a matrix's bytes in a bundle."""
    weights = -(-outputs // 16) * 16 * inputs
    return weights * bits // 8 + 4 * outputs + 2 * ALIGNMENT


def check_reachable(checkpoint: WhisperCheckpoint, other_bytes: int, target: int) -> None:
    sizes = [other_bytes]

    def add(layer: Layer) -> None:
        sizes.append(_stored_size(layer.weight.shape[0], layer.weight.shape[1], WIDTHS[0]))

    linear_layers(checkpoint, add)
    if sum(sizes) > target:
        raise OptionError(f"the smallest bundle of this model takes {-(-sum(sizes) // 10**6)} MB")


def measure_sensitivity(
    checkpoint: WhisperCheckpoint,
    bundle: Path,
    clip: Floats,
    progress: Callable[[int], object],
    notes: ProbeNotes,
) -> list[Matrix]:
    """Coarsen one matrix at a time in an int8 bundle, and see how far the logits move on a clip.

    To second order that distance follows the weights' squared error, so one probe serves for all
    widths. `progress` is given the number of parameters as they are done.
    """
    index = json.loads((bundle / INDEX).read_bytes())
    tokens = _core.tools.english_tokens(runtime.open_bundle(bundle), clip)  # with the prompt
    stock = _logits(bundle, clip, tokens)
    top = np.argpartition(stock, -_TOP_TOKENS)[:, -_TOP_TOKENS:]
    matrices = []

    def probe(name: str, weight: Floats) -> dict[int, float]:
        stored = WeightFormat.of("int8", weight.shape[1])
        coarse = stored.restore(palettize(stored.transform(weight), _PROBE_BITS).dense())
        packed, scales = stored.pack(coarse)
        tensors: dict[str, Any] = {f"{name}.packed": packed, f"{name}.scales": scales}
        if name == OUTPUT_LAYER and ties_embeddings(checkpoint):
            tensors[_EMBEDDINGS] = to_half(coarse)
        with _patched(bundle / WEIGHTS, {index[key]["offset"]: tensors[key] for key in tensors}):
            change = np.take_along_axis(_logits(bundle, clip, tokens) - stock, top, axis=1)
        errors = relative_errors(stored.transform(weight))
        sensitivity = float(change.var(axis=1).mean()) / errors[_PROBE_BITS]
        return {bits: sensitivity * error for bits, error in errors.items()}

    def visit(layer: Layer) -> None:
        if layer.name not in notes.harms:
            notes.add(layer.name, probe(layer.name, layer.weight))
        outputs, inputs = layer.weight.shape
        matrices.append(Matrix(layer.name, outputs, inputs, notes.harms[layer.name]))
        progress(layer.weight.size)

    linear_layers(checkpoint, visit)
    return matrices


def replaced_size(checkpoint: WhisperCheckpoint, bundle: Path) -> int:
    """The bytes of an int8 bundle that the palettes take the place of."""
    index = json.loads((bundle / INDEX).read_bytes())
    names = [name for name in index if name.endswith(".packed") and ".conv" not in name]
    names += [_EMBEDDINGS] if ties_embeddings(checkpoint) else []
    tensors = (index[name] for name in names)
    return sum(int(np.prod(t["shape"])) * np.dtype(t["type"]).itemsize for t in tensors)


def choose_recipe(matrices: Sequence[Matrix], budget: int) -> dict[str, int]:
    """From the fewest bits, keep widening the matrix that gains most for its bytes."""
    recipe = {matrix.name: WIDTHS[0] for matrix in matrices}
    size = sum(matrix.size(WIDTHS[0]) for matrix in matrices)
    while True:
        steps = [
            ((matrix.harm[now] - matrix.harm[bits]) / cost, cost, matrix.name, bits)
            for matrix in matrices
            for now in [recipe[matrix.name]]
            for bits in WIDTHS
            if bits > now and size + (cost := matrix.size(bits) - matrix.size(now)) <= budget
        ]
        if not steps:
            return recipe
        _, cost, name, bits = max(steps)
        recipe[name] = bits
        size += cost


def _logits(bundle: Path, clip: Floats, tokens: list[int]) -> Floats:
    return _core.tools.logits(runtime.open_bundle(bundle), clip, tokens, True)


@contextmanager
def _patched(path: Path, tensors: Mapping[int, NDArray[Any]]) -> Iterator[None]:
    def swap(contents: Mapping[int, bytes]) -> dict[int, bytes]:
        before = {}
        with path.open("r+b") as file:
            for offset, content in contents.items():
                file.seek(offset)
                before[offset] = file.read(len(content))
                file.seek(offset)
                file.write(content)
        return before

    original = swap({offset: tensor.tobytes() for offset, tensor in tensors.items()})
    yield
    swap(original)
