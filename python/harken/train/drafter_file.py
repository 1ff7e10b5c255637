"""Writes a drafter in the format of docs/drafters.md."""

import json
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harken.compile.packing import pack
from harken.files import replacing

_FORMAT = 1
_ALIGNMENT = 64
_PREAMBLE = struct.Struct("<4sIII")


def write_drafter(
    file: Path, weights: dict[str, NDArray[Any]], description: dict[str, Any]
) -> None:
    """Matrices, named NAME.weight, are stored in 8 bits; the rest as they are."""
    tensors: dict[str, NDArray[Any]] = {}
    for name, values in weights.items():
        if values.ndim == 2:
            layer = name.removesuffix(".weight")
            packed, scales = pack(values, "int8")
            tensors |= {f"{layer}.packed": packed, f"{layer}.scales": np.asarray(scales)}
        else:
            tensors[name] = values

    data = bytearray()
    offsets = {}
    for name, values in tensors.items():
        offsets[name] = len(data)
        data += values.tobytes() + bytes(-values.nbytes % _ALIGNMENT)
    header = json.dumps({**description, "tensors": offsets}).encode()
    header += b" " * (-(_PREAMBLE.size + len(header)) % _ALIGNMENT)
    preamble = _PREAMBLE.pack(b"HKDR", _FORMAT, zlib.crc32(header + data), len(header))

    with replacing(file) as stream:
        stream.write(preamble + header + data)
