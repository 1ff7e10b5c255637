"""Text files, as editors save them."""

import json
import os
from pathlib import Path
from typing import IO, AnyStr

from harken.errors import OptionError

MARK = "\ufeff"  # of byte order


def read_limited(file: IO[AnyStr], name: str, most_bytes: int) -> AnyStr:
    data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise _too_large(name, most_bytes)
    return data


def _too_large(name: str, most_bytes: int) -> OptionError:
    return OptionError(f"{name} is larger than the limit of {most_bytes >> 20} MiB")


def read_bytes(path: str | os.PathLike[str], most_bytes: int) -> bytes:
    try:
        if os.path.getsize(path) > most_bytes:
            raise _too_large(os.fspath(path), most_bytes)
        with Path(path).open("rb") as file:  # a pipe or a device has no size
            return read_limited(file, os.fspath(path), most_bytes)
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: str | os.PathLike[str], most_bytes: int, encoding: str | None = None) -> str:
    return decode(read_bytes(path, most_bytes), os.fspath(path), encoding)


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """UTF-8 or UTF-16 by default. The text begins with `MARK` if the data did."""
    if data.startswith((b"PK\3\4", b"%PDF", b"{\\rtf", b"\xd0\xcf\x11\xe0")):
        raise OptionError(f"{name} is a formatted document; save it as plain text, in UTF-8")
    used = encoding or json.detect_encoding(data)
    try:
        return MARK * (used in ("utf-8-sig", "utf-16", "utf-32")) + data.decode(used)
    except LookupError:
        raise OptionError(f"there is no text encoding {used!r}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise OptionError(
            f"{name} is not {encoding or 'UTF-8'} text (see line {line}); save it as UTF-8, or "
            "name its encoding, as in --encoding cp1252"
        ) from None
