"""Reads the tensors of a pytorch_model.bin without PyTorch, and without running its code."""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from harken.errors import ModelError

_STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "LongStorage": "<i8",
    "HalfStorage": "<f2",
    "BFloat16Storage": ml_dtypes.bfloat16,
}


def read_archive(path: Path) -> dict[str, Callable[[], NDArray[Any]]]:
    """A reader for each tensor. Raises ValueError if the file is not a plain state dictionary."""

    def read(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> NDArray[Any]:
        _, dtype, key, *_rest = storage
        size = np.dtype(dtype).itemsize
        try:
            with zipfile.ZipFile(path) as archive:
                data = archive.read(f"{root}data/{key}")
            # This constructor checks that the view lies within the data.
            return np.ndarray(shape, dtype, data, offset * size, [step * size for step in strides])
        except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is damaged ({error}); download it again") from error

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) == ("collections", "OrderedDict"):
                return OrderedDict
            if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
                return lambda *fields: partial(read, *fields)
            if module == "torch" and name in _STORAGE_TYPES:
                return _STORAGE_TYPES[name]
            raise pickle.UnpicklingError(f"it refers to {module}.{name}")

        def persistent_load(self, pid: Any) -> Any:
            return pid

    try:
        with zipfile.ZipFile(path) as archive:
            (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            root = index.removesuffix("data.pkl")
            with archive.open(index) as file:
                tensors = dict(Unpickler(file).load())
    except (zipfile.BadZipFile, pickle.UnpicklingError, EOFError, TypeError) as error:
        raise ValueError(error) from error
    return {name: read for name, read in tensors.items() if isinstance(read, partial)}
