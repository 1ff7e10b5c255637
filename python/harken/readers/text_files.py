"""Text files, as editors save them."""

import json
import os
from pathlib import Path

from harken.errors import OptionError

MARK = "\ufeff"  # of byte order
_MOST_BYTES = 256 << 20


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise OptionError(f"{path} is larger than the limit of 256 MiB")
    if data.startswith((b"PK\3\4", b"%PDF", b"{\\rtf", b"\xd0\xcf\x11\xe0")):
        raise OptionError(f"{path} is a formatted document; save it as plain text, in UTF-8")
    return decode(data, os.fspath(path))


def decode(data: bytes, name: str) -> str:
    """UTF-8 or UTF-16. The text begins with `MARK` if the data did."""
    encoding = json.detect_encoding(data)
    try:
        return MARK * (encoding in ("utf-8-sig", "utf-16", "utf-32")) + data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise OptionError(f"{name} is not UTF-8 text (see line {line}); save it as UTF-8") from None
