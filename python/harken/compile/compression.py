"""Chooses each matrix's bits so that a bundle meets a size with the least change to its output."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harken.checkpoints.checkpoint import Floats
from harken.compile.graphs import ALIGNMENT, INDEX, WEIGHTS
from harken.compile.layer import Layer
from harken.compile.packing import WeightFormat, to_half
from harken.compile.palettes import WIDTHS, Recipe, palettize, relative_errors
from harken.compile.progress import progress_bar
from harken.errors import OptionError
from harken.files import write_whole

# Probe with the fewest bits, whose effect is well above the noise of int8 activations.
_PROBE_BITS = WIDTHS[0]
# Only this many top-scoring tokens are compared, since those decide a transcript.
_TOP_TOKENS = 32
_MANIFEST_GROWTH = 2**16  # bytes: for the recipe, a sample's plan and the graphs' longer names


@dataclass(frozen=True)
class Compressible:
    """What a family says of a plain int8 bundle."""

    layers: Callable[[Callable[[Layer], object]], None]  # visits those that may get a palette
    logits: Callable[[], Floats]  # of some speech, from the weights that are now on the disk
    tables: Mapping[str, str]  # for a layer, a copy in 16 bits that its palette replaces too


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


def fit_recipe(
    model: Compressible, bundle: Path, manifest: Mapping[str, Any], target: int, notes: Path
) -> Recipe:
    index = json.loads((bundle / INDEX).read_bytes())
    shapes: dict[str, tuple[int, ...]] = {}
    model.layers(lambda layer: shapes.update({layer.name: layer.weight.shape}))
    replaced = (index[name] for name in (*(f"{n}.packed" for n in shapes), *model.tables.values()))
    other_bytes = sum(path.stat().st_size for path in bundle.iterdir()) + _MANIFEST_GROWTH
    other_bytes -= sum(prod(t["shape"]) * np.dtype(t["type"]).itemsize for t in replaced)
    least = other_bytes + sum(_stored_size(n[0], n[1], WIDTHS[0]) for n in shapes.values())
    if least > target:
        raise OptionError(f"the smallest bundle of this model takes {-(-least // 10**6)} MB")

    known = ProbeNotes(notes, manifest["source"])
    with progress_bar(f"Probing {manifest['name']}", sum(map(prod, shapes.values()))) as bar:
        _measure_harms(model, bundle / WEIGHTS, index, bar.update, known)
    matrices = [Matrix(name, size[0], size[1], known.harms[name]) for name, size in shapes.items()]
    return choose_recipe(matrices, target - other_bytes)


def _measure_harms(
    model: Compressible,
    weights: Path,
    index: Mapping[str, Any],
    progress: Callable[[int], object],
    notes: ProbeNotes,
) -> None:
    """Coarsen one matrix at a time, and see how far the logits move.

    To second order that distance follows the weights' squared error, so one probe serves for all
    widths.
    """
    stock = model.logits()
    top = np.argpartition(stock, -_TOP_TOKENS)[:, -_TOP_TOKENS:]

    def probe(name: str, weight: Floats) -> dict[int, float]:
        stored = WeightFormat.of("int8", weight.shape[1])
        coarse = stored.restore(palettize(stored.transform(weight), _PROBE_BITS).dense())
        packed, scales = stored.pack(coarse)
        tensors: dict[str, Any] = {f"{name}.packed": packed, f"{name}.scales": scales}
        if name in model.tables:
            tensors[model.tables[name]] = to_half(coarse)
        with _patched(weights, {index[key]["offset"]: tensors[key] for key in tensors}):
            change = np.take_along_axis(model.logits() - stock, top, axis=1)
        errors = relative_errors(stored.transform(weight))
        sensitivity = float(change.var(axis=1).mean()) / errors[_PROBE_BITS]
        return {bits: sensitivity * error for bits, error in errors.items()}

    def visit(layer: Layer) -> None:
        if layer.name not in notes.harms:
            notes.add(layer.name, probe(layer.name, layer.weight))
        progress(layer.weight.size)

    model.layers(visit)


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
