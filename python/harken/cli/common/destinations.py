"""Checks a command's output paths before it runs, since a run can take long."""

import os
from collections.abc import Iterable
from pathlib import Path

from harken.errors import OptionError


def check_destinations(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if os.path.exists(path)}
    for output in filter(None, outputs):
        path = output.resolve()
        if path in taken:
            raise OptionError(f"cannot write {output}: it is an input, or another output")
        if output.exists() and not output.is_file():
            raise OptionError(f"cannot write {output}: it is not a regular file")
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise OptionError(f"cannot write {output}: its folder is missing or read-only")
        taken.add(path)
