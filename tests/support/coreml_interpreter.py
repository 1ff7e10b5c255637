"""Evaluates saved Core ML packages with PyTorch, in the place of backend/coreml/runner.mm.

Each operation computes in 32 bits, and its result is rounded to the type that the program declares.
"""

from collections import Counter

import coremltools as ct
import numpy as np
import torch
from coremltools.converters.mil.frontend.milproto.load import load
from coremltools.converters.mil.mil import types
from torch.nn import functional


def load_package(path):
    """Its description, and its program."""
    model = ct.models.MLModel(str(path), skip_model_load=True)
    spec = model.get_spec()
    return spec.description, load(spec, spec.specificationVersion, model.weights_dir)


class Runner:
    def __init__(self, folder):
        packages = {path.stem: load_package(path) for path in folder.glob("*.mlpackage")}
        self.descriptions = {name: package[0] for name, package in packages.items()}
        self.programs = {name: package[1] for name, package in packages.items()}
        self.runs = Counter()
        self.largest = Counter()  # of each program's activations
        self._constants = {}

    def new_caches(self):
        states = self.descriptions["decoder"].state
        return {s.name: torch.zeros(*s.type.stateType.arrayType.shape) for s in states}

    def run(self, program, frames, inputs, outputs, caches):
        function = self.programs[program].functions[f"frames_{frames}" if frames else "main"]
        self.runs[program] += 1
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # on a busy machine, its threads would mostly wait for each other
        try:
            results = self._evaluate(
                program, function, inputs, caches if program == "decoder" else {}
            )
        finally:
            torch.set_num_threads(threads)
        for name, destination in outputs.items():
            assert results[name].shape == destination.shape
            destination[...] = results[name].numpy()
        if program == "keys":
            for name, result in results.items():
                assert result.shape == caches[name].shape
                caches[name] = result

    def _evaluate(self, program, function, inputs, states):
        assert set(function.inputs) == {*inputs, *states}
        values = {function.inputs[name]: name for name in states}
        for name, array in inputs.items():
            declared = function.inputs[name]
            assert array.shape == declared.shape
            assert array.dtype == types.nptype_from_builtin(declared.dtype)
            values[declared] = torch.tensor(array)

        def read(var):
            if isinstance(var, tuple | list):
                return [read(part) for part in var]
            return values[var] if var in values else self._constant(var, program != "encoder")

        uses = Counter(var for op in function.operations for var in op.get_flattened_inputs())
        uses.update(function.outputs)

        for op in function.operations:
            if op.op_type.startswith("const"):
                continue
            arguments = {name: read(var) for name, var in op.inputs.items()}
            for var in op.get_flattened_inputs():  # or a large model would fill the memory
                uses[var] -= 1
                if not uses[var]:
                    values.pop(var, None)
            if op.op_type == "read_state":
                values[op.outputs[0]] = states[arguments["input"]]
            elif op.op_type == "coreml_update_state":
                values[op.outputs[0]] = states[arguments["state"]] = arguments["value"]
            else:
                results = _OPERATIONS[op.op_type](**arguments)
                results = results if isinstance(results, tuple) else [results]
                for var, result in zip(op.outputs, results, strict=True):
                    assert result.shape == var.shape, op
                    values[var] = result.half().float() if var.dtype == types.fp16 else result
                    if op.op_type in ("conv", "gelu", "layer_norm", "matmul") or _is_sum(op):
                        self.largest[program] = max(
                            self.largest[program], result.abs().max().item()
                        )
        return {var.name: values[var] for var in function.outputs}

    def _constant(self, var, is_kept):
        if var in self._constants:
            return self._constants[var]
        value = np.asarray(
            var.val if var.op.op_type == "const" else var.op.materialized_val_inference()
        )
        constant = torch.tensor(value).float() if value.dtype.kind == "f" else value.tolist()
        if is_kept or value.size < 1e6:
            self._constants[var] = constant
        return constant


def _is_sum(op):
    """Of activations, [1, channels, 1, positions], and not of scores and their mask."""
    return op.op_type == "add" and op.outputs[0].shape[2:3] == (1,)


def _conv(x, weight, strides, pad_type, pad, dilations, groups, bias=None):
    top, bottom, left, right = {"valid": [0] * 4, "custom": pad}[pad_type]
    assert (dilations, groups) == ([1, 1], 1)
    if weight.shape[2:] == (1, 1) and strides == [1, 1] and not any(pad):  # far faster
        return functional.linear(x[0, :, 0].T, weight[:, :, 0, 0], bias).T[None, :, None]
    return functional.conv2d(functional.pad(x, (left, right, top, bottom)), weight, bias, strides)


def _layer_norm(x, axes, epsilon, gamma=None, beta=None):
    (axis,) = axes
    normal = functional.layer_norm(
        x.movedim(axis, -1), [x.shape[axis]], gamma, beta, float(epsilon)
    )
    return normal.movedim(-1, axis)


def _gather(x, indices, axis, batch_dims, validate_indices):
    assert (axis, batch_dims) == (0, 0) and indices.min() >= 0
    return x[indices]


def _concat(values, axis, interleave):
    assert not interleave
    return torch.cat(values, axis)


def _matmul(x, y, transpose_x, transpose_y):
    return (x.mT if transpose_x else x) @ (y.mT if transpose_y else y)


def _slice_by_size(x, begin, size):
    return x[tuple(slice(start, start + count) for start, count in zip(begin, size, strict=True))]


_OPERATIONS = {
    "add": lambda x, y: x + y,
    "cast": lambda x, dtype: {"fp16": x.float()}[dtype],
    "concat": _concat,
    "conv": _conv,
    "equal": lambda x, y: x == torch.tensor(y),
    "expand_dims": lambda x, axes: x.unsqueeze(*axes),
    "gather": _gather,
    "gelu": lambda x, mode: functional.gelu(x, approximate={"EXACT": "none"}[mode]),
    "layer_norm": _layer_norm,
    "linear": lambda x, weight, bias: functional.linear(x, weight, bias),
    "matmul": _matmul,
    "mul": lambda x, y: x * y,
    "reduce_max": lambda x, axes, keep_dims: x.amax(axes, keep_dims),
    "reduce_mean": lambda x, axes, keep_dims: x.mean(axes, keep_dims),
    "reshape": lambda x, shape: x.reshape(shape),
    "sigmoid": lambda x: x.sigmoid(),
    "slice_by_size": _slice_by_size,
    "softmax": lambda x, axis: x.softmax(axis),
    "split": lambda x, num_splits, axis: x.chunk(num_splits, axis),
    "sub": lambda x, y: x - y,
    "tanh": lambda x: x.tanh(),
    "transpose": lambda x, perm: x.permute(perm),
}
