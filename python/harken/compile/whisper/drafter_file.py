"""Writes and reads a drafter in the format of docs/formats.md."""

import json
import struct
import zlib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harken.checkpoints.checkpoint import Floats
from harken.compile.packing import WeightFormat, unpack
from harken.files import replacing

SIZE = 256
HEADS = 2
KEY_SIZE = 64
REACH = 64
REACH_BACK = 8

_FORMAT = 1
_ALIGNMENT = 64
_PREAMBLE = struct.Struct("<4sIII")


@dataclass(frozen=True)
class StoredDrafter:
    checksum: int
    listens: bool
    weights: dict[str, Floats]

    @property
    def width(self) -> int:
        return int(self.weights["initial.weight"].shape[1])


def read_drafter(file: Path) -> StoredDrafter:
    """Read a file that the core has checked. The weights' sizes leave no padding after them."""
    content = file.read_bytes()
    _, _, checksum, header_size = _PREAMBLE.unpack_from(content)
    start = _PREAMBLE.size + header_size
    header, data = json.loads(content[_PREAMBLE.size : start]), np.frombuffer(content[start:], "u1")
    ends = dict(pairwise([*sorted(header["tensors"].values()), len(data)]))
    stored = {name: data[offset : ends[offset]] for name, offset in header["tensors"].items()}
    weights = {}
    for name, values in stored.items():
        layer, _, part = name.rpartition(".")
        if part == "packed":
            weights[f"{layer}.weight"] = unpack(values, stored[f"{layer}.scales"].view(np.float32))
        elif part not in ("scales", "tokens"):
            weights[name] = values.view(np.float32)
    return StoredDrafter(checksum, header["listens"], weights)


def write_drafter(
    file: Path, weights: dict[str, NDArray[Any]], description: dict[str, Any]
) -> None:
    """Matrices, named NAME.weight, are stored in 8 bits; the rest as they are."""
    tensors: dict[str, NDArray[Any]] = {}
    for name, values in weights.items():
        if values.ndim == 2:
            layer = name.removesuffix(".weight")
            packed, scales = WeightFormat.GROUPED_INT8.pack(values)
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
